# The fields of scheduling.k8s.io/v1alpha1.
swagger: "2.0"
definitions:
  PriorityClass:
    x-kubernetes-group-version-kind: [{group: scheduling.k8s.io, version: v1alpha1, kind: PriorityClass}]
    required: [value]
    properties:
      metadata: {$ref: '#/definitions/meta.v1.ObjectMeta'}
      value: {type: integer, format: int32}
      globalDefault: {type: boolean, x-go-pointer: false}
      description: {type: string, x-go-pointer: false}
      preemptionPolicy: {$ref: '#/definitions/io.k8s.api.core.v1.PreemptionPolicy'}
  io.k8s.api.core.v1.PreemptionPolicy: {type: string}
