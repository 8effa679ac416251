apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.db.example.com}
spec:
  group: db.example.com
  scope: Namespaced
  names: {plural: databases, kind: Database}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                engine: {type: string}
                replicas: {type: integer}
                storage: {x-kubernetes-int-or-string: true}
                # The Go type lacks these.
                tier: {type: string, default: standard}
                users:
                  type: array
                  items: {type: object, properties: {name: {type: string}, quota: {type: integer, default: 10}}}
                limits:
                  type: object
                  default: {}
                  properties: {connections: {type: integer, default: 100}, idle: {type: integer, nullable: true, default: 5}}
            status:
              type: object
              default: {phase: New}
              properties: {phase: {type: string}}
    - name: v1alpha1
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                engine: {type: string}
                size: {type: integer, default: 3}
