# Every shape that a structural schema can take, and names that collide in Go.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: chaos.3d-print.example.com}
spec:
  group: 3d-print.example.com
  names: {kind: Chaos, plural: chaos, singular: chaosone}
  scope: Namespaced
  versions:
    - {name: v1alpha1, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
      schema:
        openAPIV3Schema:
          description: "Chaos ends a comment */ ` \" \r\n//go:build ignore\n+build ignore\nfunc init() { panic(1) }\u2028\uFEFF\0"
          type: object
          properties:
            getName: {type: string}
            objectMeta: {type: string}
            name: {type: string}
            spec:
              type: object
              required: [count, defaulted, maybe]
              properties:
                count: {type: integer}
                defaulted: {type: boolean, default: true}
                maybe: {type: string, nullable: true}
                replicas: {type: integer, format: int32}
                foo-bar: {type: string}
                fooBar: {type: integer}
                FooBar: {type: boolean}
                foo_bar: {type: number}
                fooBar2: {type: string}
                a: {type: object, properties: {bC: {type: object, properties: {p: {type: string}}}}}
                aB: {type: object, properties: {c: {type: object, properties: {q: {type: string}}}}}
                deepCopy: {type: string}
                extra: {type: string}
                type: {type: string, enum: ["", "!=", "=~", a-b, aB, "\"`\n"]}
                2fa: {type: boolean}
                名前: {type: string}
                "-": {type: string}
                "a,b": {type: string}
                "x\" yaml:\"y`": {type: string}
                example.com/a b: {type: string}
                podIds: {type: array, items: {type: string}}
                apiUrl: {type: string, description: apiUrl is where to call.}
                mapOfMaps: {type: object, additionalProperties: {type: object, additionalProperties: {type: integer}}}
                mapOfLists:
                  type: object
                  additionalProperties:
                    type: array
                    items: {type: object, properties: {tags: {type: array, items: {type: string}}}}
                matrix: {type: array, items: {type: array, items: {type: number, nullable: true}}}
                limits:
                  type: object
                  additionalProperties: &quantity
                    x-kubernetes-int-or-string: true
                    anyOf: [{type: integer}, {type: string}]
                    pattern: ^[0-9]+(([KMGTPE]i)|[numkMGTPE])?$
                size: *quantity
                port: {x-kubernetes-int-or-string: true}
                since: {type: string, format: date-time, nullable: true}
                every: {type: string, format: duration}
                blob: {type: string, format: byte}
                anything: {x-kubernetes-preserve-unknown-fields: true}
                marker: {type: object}
                partly:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    known: {type: object, properties: {depth: {type: integer}}}
                openItems:
                  type: array
                  x-kubernetes-preserve-unknown-fields: true
                  items: {type: object, properties: {id: {type: string}}}
                manifest:
                  type: object
                  x-kubernetes-embedded-resource: true
                  properties: {data: {type: string}}
                tokenSecretRef: &ref {type: object, required: [name], properties: {name: {type: string}, key: {type: string}}}
                keySecretRef: *ref
                passwordSecret: {type: object, required: [key], properties: {name: {type: string}, key: {type: string}, optional: {type: boolean}}}
                resources:
                  type: object
                  properties:
                    limits: {type: object, additionalProperties: *quantity}
                    requests: {type: object, additionalProperties: *quantity}
                tolerations:
                  type: array
                  items:
                    type: object
                    properties: {key: {type: string}, operator: {type: string}, value: {type: string}, effect: {type: string}}
                selector:
                  type: object
                  properties:
                    matchLabels: {type: object, additionalProperties: {type: string}}
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        required: [key, operator]
                        properties: {key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}
            status:
              type: object
              properties:
                replicas: {type: integer, format: int32}
                conditions:
                  type: array
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer}
                      lastTransitionTime: {type: string, format: date-time}
