# The fields of apiregistration.k8s.io/v1.
swagger: "2.0"
definitions:
  APIService:
    x-kubernetes-group-version-kind: [{group: apiregistration.k8s.io, version: v1, kind: APIService}]
    properties:
      metadata: {$ref: '#/definitions/meta.v1.ObjectMeta'}
      spec: {$ref: '#/definitions/APIServiceSpec', x-go-pointer: false}
      status: {$ref: '#/definitions/APIServiceStatus', x-go-pointer: false}
  APIServiceSpec:
    required: [groupPriorityMinimum, versionPriority]
    properties:
      service: {$ref: '#/definitions/ServiceReference'}
      group: {type: string, x-go-pointer: false}
      version: {type: string, x-go-pointer: false}
      insecureSkipTLSVerify: {type: boolean, x-go-pointer: false}
      caBundle: {type: string, format: byte}
      groupPriorityMinimum: {type: integer, format: int32}
      versionPriority: {type: integer, format: int32}
  ServiceReference:
    properties:
      namespace: {type: string, x-go-pointer: false}
      name: {type: string, x-go-pointer: false}
      port: {type: integer, format: int32}
  APIServiceStatus:
    properties:
      conditions: {items: {$ref: '#/definitions/APIServiceCondition'}}
  APIServiceCondition:
    required: [type, status]
    properties:
      type: {$ref: '#/definitions/APIServiceConditionType'}
      status: {$ref: '#/definitions/ConditionStatus'}
      lastTransitionTime: {$ref: '#/definitions/meta.v1.Time', x-go-pointer: false}
      reason: {type: string, x-go-pointer: false}
      message: {type: string, x-go-pointer: false}
  APIServiceConditionType: {type: string, enum: [Available], x-enum-varnames: [Available]}
  ConditionStatus:
    type: string
    enum: ['True', 'False', Unknown]
    x-enum-varnames: [ConditionTrue, ConditionFalse, ConditionUnknown]
