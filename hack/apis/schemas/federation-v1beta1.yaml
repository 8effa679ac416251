# The fields of federation/v1beta1.
swagger: "2.0"
definitions:
  Cluster:
    x-kubernetes-group-version-kind: [{group: federation, version: v1beta1, kind: Cluster}]
    properties:
      metadata: {$ref: '#/definitions/meta.v1.ObjectMeta', x-protobuf-number: 1}
      spec: {$ref: '#/definitions/ClusterSpec', x-protobuf-number: 2, x-go-pointer: false}
      status: {$ref: '#/definitions/ClusterStatus', x-protobuf-number: 3, x-go-pointer: false}
  ClusterSpec:
    properties:
      serverAddressByClientCIDRs: {items: {$ref: '#/definitions/ServerAddressByClientCIDR'}, x-protobuf-number: 1}
      secretRef: {$ref: '#/definitions/io.k8s.api.core.v1.LocalObjectReference', x-protobuf-number: 2}
  ServerAddressByClientCIDR:
    required: [clientCIDR, serverAddress]
    properties:
      clientCIDR: {type: string, x-protobuf-number: 1}
      serverAddress: {type: string, x-protobuf-number: 2}
  ClusterStatus:
    properties:
      conditions: {items: {$ref: '#/definitions/ClusterCondition'}, x-protobuf-number: 1}
      zones: {items: {type: string}, x-protobuf-number: 5}
      region: {type: string, x-protobuf-number: 6, x-go-pointer: false}
  ClusterCondition:
    required: [type, status]
    properties:
      type: {$ref: '#/definitions/ClusterConditionType', x-protobuf-number: 1}
      status: {$ref: '#/definitions/io.k8s.api.core.v1.ConditionStatus', x-protobuf-number: 2}
      lastProbeTime: {$ref: '#/definitions/meta.v1.Time', x-protobuf-number: 3, x-go-pointer: false}
      lastTransitionTime: {$ref: '#/definitions/meta.v1.Time', x-protobuf-number: 4, x-go-pointer: false}
      reason: {type: string, x-protobuf-number: 5, x-go-pointer: false}
      message: {type: string, x-protobuf-number: 6, x-go-pointer: false}
  ClusterConditionType: {type: string, enum: [Ready, Offline], x-enum-varnames: [ClusterReady, ClusterOffline]}
  io.k8s.api.core.v1.ConditionStatus: {type: string}
