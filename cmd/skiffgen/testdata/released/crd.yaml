# The first release of skiffgen wrote api/ from this file. Never regenerate it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pipelines.ci.example.com}
spec:
  group: ci.example.com
  names: {kind: Pipeline, plural: pipelines}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                finally: &tasks
                  type: array
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string}
                      onError: {type: string, enum: [stop, continue]}
                tasks: *tasks
                tolerations:
                  type: array
                  items:
                    type: object
                    properties:
                      key: {type: string}
                      operator: {type: string}
                      value: {type: string}
                      effect: {type: string}
                      tolerationSeconds: {type: integer, format: int64}
