# The fields of apiextensions.k8s.io/v1.
swagger: "2.0"
definitions:
  CustomResourceDefinition:
    x-kubernetes-group-version-kind: [{group: apiextensions.k8s.io, version: v1, kind: CustomResourceDefinition}]
    required: [spec]
    properties:
      metadata: {$ref: '#/definitions/meta.v1.ObjectMeta'}
      spec: {$ref: '#/definitions/CustomResourceDefinitionSpec'}
      status: {$ref: '#/definitions/CustomResourceDefinitionStatus', x-go-pointer: false}
  CustomResourceDefinitionSpec:
    required: [group, names, scope, versions]
    properties:
      group: {type: string}
      names: {$ref: '#/definitions/CustomResourceDefinitionNames'}
      scope: {$ref: '#/definitions/ResourceScope'}
      versions: {items: {$ref: '#/definitions/CustomResourceDefinitionVersion'}}
      conversion: {$ref: '#/definitions/CustomResourceConversion'}
      preserveUnknownFields: {type: boolean, x-go-pointer: false}
  CustomResourceDefinitionNames:
    required: [plural, kind]
    properties:
      plural: {type: string}
      singular: {type: string, x-go-pointer: false}
      shortNames: {items: {type: string}}
      kind: {type: string}
      listKind: {type: string, x-go-pointer: false}
      categories: {items: {type: string}}
  ResourceScope: {type: string, enum: [Cluster, Namespaced], x-enum-varnames: [ClusterScoped, NamespaceScoped]}
  CustomResourceDefinitionVersion:
    required: [name, served, storage]
    properties:
      name: {type: string}
      served: {type: boolean}
      storage: {type: boolean}
      deprecated: {type: boolean, x-go-pointer: false}
      deprecationWarning: {type: string}
      schema: {$ref: '#/definitions/CustomResourceValidation'}
      subresources: {$ref: '#/definitions/CustomResourceSubresources'}
      additionalPrinterColumns: {items: {$ref: '#/definitions/CustomResourceColumnDefinition'}}
      selectableFields: {items: {$ref: '#/definitions/SelectableField'}}
  CustomResourceValidation:
    properties:
      openAPIV3Schema: {$ref: '#/definitions/JSONSchemaProps', x-go-name: OpenAPIV3Schema}
  JSONSchemaProps:
    properties:
      id: {type: string, x-go-pointer: false}
      $schema: {$ref: '#/definitions/JSONSchemaURL', x-go-pointer: false}
      $ref: {type: string}
      description: {type: string, x-go-pointer: false}
      type: {type: string, x-go-pointer: false}
      format: {type: string, x-go-pointer: false}
      title: {type: string, x-go-pointer: false}
      default: {$ref: '#/definitions/JSON'}
      maximum: {type: number}
      exclusiveMaximum: {type: boolean, x-go-pointer: false}
      minimum: {type: number}
      exclusiveMinimum: {type: boolean, x-go-pointer: false}
      maxLength: {type: integer}
      minLength: {type: integer}
      pattern: {type: string, x-go-pointer: false}
      maxItems: {type: integer}
      minItems: {type: integer}
      uniqueItems: {type: boolean, x-go-pointer: false}
      multipleOf: {type: number}
      enum: {items: {$ref: '#/definitions/JSON'}}
      maxProperties: {type: integer}
      minProperties: {type: integer}
      required: {items: {type: string}}
      items: {$ref: '#/definitions/JSONSchemaPropsOrArray'}
      allOf: {items: {$ref: '#/definitions/JSONSchemaProps'}}
      oneOf: {items: {$ref: '#/definitions/JSONSchemaProps'}}
      anyOf: {items: {$ref: '#/definitions/JSONSchemaProps'}}
      not: {$ref: '#/definitions/JSONSchemaProps'}
      properties: {additionalProperties: {$ref: '#/definitions/JSONSchemaProps'}}
      additionalProperties: {$ref: '#/definitions/JSONSchemaPropsOrBool'}
      patternProperties: {additionalProperties: {$ref: '#/definitions/JSONSchemaProps'}}
      dependencies: {additionalProperties: {$ref: '#/definitions/JSONSchemaPropsOrStringArray'}}
      additionalItems: {$ref: '#/definitions/JSONSchemaPropsOrBool'}
      definitions: {additionalProperties: {$ref: '#/definitions/JSONSchemaProps'}}
      externalDocs: {$ref: '#/definitions/ExternalDocumentation'}
      example: {$ref: '#/definitions/JSON'}
      nullable: {type: boolean, x-go-pointer: false}
      x-kubernetes-preserve-unknown-fields: {type: boolean, x-go-name: XPreserveUnknownFields}
      x-kubernetes-embedded-resource: {type: boolean, x-go-pointer: false, x-go-name: XEmbeddedResource}
      x-kubernetes-int-or-string: {type: boolean, x-go-pointer: false, x-go-name: XIntOrString}
      x-kubernetes-list-map-keys: {items: {type: string}, x-go-name: XListMapKeys}
      x-kubernetes-list-type: {type: string, x-go-name: XListType}
      x-kubernetes-map-type: {type: string, x-go-name: XMapType}
      x-kubernetes-validations: {items: {$ref: '#/definitions/ValidationRule'}, x-go-name: XValidations}
  JSONSchemaURL: {type: string, x-go-name: JSONSchemaURL}
  JSON: {x-go-handwritten: true}
  JSONSchemaPropsOrArray: {x-go-handwritten: true}
  JSONSchemaPropsOrBool: {x-go-handwritten: true}
  JSONSchemaPropsOrStringArray: {x-go-handwritten: true}
  ExternalDocumentation:
    properties:
      description: {type: string, x-go-pointer: false}
      url: {type: string, x-go-pointer: false}
  ValidationRule:
    required: [rule]
    properties:
      rule: {type: string}
      message: {type: string, x-go-pointer: false}
      messageExpression: {type: string, x-go-pointer: false}
      reason: {$ref: '#/definitions/FieldValueErrorReason'}
      fieldPath: {type: string, x-go-pointer: false}
      optionalOldSelf: {type: boolean}
  FieldValueErrorReason:
    type: string
    enum: [FieldValueRequired, FieldValueDuplicate, FieldValueInvalid, FieldValueForbidden]
    x-enum-varnames: [FieldValueRequired, FieldValueDuplicate, FieldValueInvalid, FieldValueForbidden]
  CustomResourceSubresources:
    properties:
      status: {$ref: '#/definitions/CustomResourceSubresourceStatus'}
      scale: {$ref: '#/definitions/CustomResourceSubresourceScale'}
  CustomResourceSubresourceStatus: {type: object, additionalProperties: false}
  CustomResourceSubresourceScale:
    required: [specReplicasPath, statusReplicasPath]
    properties:
      specReplicasPath: {type: string}
      statusReplicasPath: {type: string}
      labelSelectorPath: {type: string}
  CustomResourceColumnDefinition:
    required: [name, type, jsonPath]
    properties:
      name: {type: string}
      type: {type: string}
      format: {type: string, x-go-pointer: false}
      description: {type: string, x-go-pointer: false}
      priority: {type: integer, format: int32, x-go-pointer: false}
      jsonPath: {type: string}
  SelectableField:
    required: [jsonPath]
    properties:
      jsonPath: {type: string}
  CustomResourceConversion:
    required: [strategy]
    properties:
      strategy: {$ref: '#/definitions/ConversionStrategyType'}
      webhook: {$ref: '#/definitions/WebhookConversion'}
  ConversionStrategyType: {type: string, enum: [None, Webhook], x-enum-varnames: [NoneConverter, WebhookConverter]}
  WebhookConversion:
    required: [conversionReviewVersions]
    properties:
      clientConfig: {$ref: '#/definitions/WebhookClientConfig'}
      conversionReviewVersions: {items: {type: string}}
  WebhookClientConfig:
    properties:
      url: {type: string}
      service: {$ref: '#/definitions/ServiceReference'}
      caBundle: {type: string, format: byte}
  ServiceReference:
    required: [namespace, name]
    properties:
      namespace: {type: string}
      name: {type: string}
      path: {type: string}
      port: {type: integer, format: int32}
  CustomResourceDefinitionStatus:
    required: [conditions, acceptedNames, storedVersions]
    properties:
      conditions: {items: {$ref: '#/definitions/CustomResourceDefinitionCondition'}}
      acceptedNames: {$ref: '#/definitions/CustomResourceDefinitionNames'}
      storedVersions: {items: {type: string}}
      observedGeneration: {type: integer, x-go-pointer: false}
  CustomResourceDefinitionCondition:
    required: [type, status]
    properties:
      type: {$ref: '#/definitions/CustomResourceDefinitionConditionType'}
      status: {$ref: '#/definitions/ConditionStatus'}
      lastTransitionTime: {$ref: '#/definitions/meta.v1.Time', x-go-pointer: false}
      reason: {type: string, x-go-pointer: false}
      message: {type: string, x-go-pointer: false}
      observedGeneration: {type: integer, x-go-pointer: false}
  CustomResourceDefinitionConditionType:
    type: string
    enum: [Established, NamesAccepted, NonStructuralSchema, Terminating, KubernetesAPIApprovalPolicyConformant, StorageMigrating]
    x-enum-varnames: [Established, NamesAccepted, NonStructuralSchema, Terminating, KubernetesAPIApprovalPolicyConformant, StorageMigrating]
  ConditionStatus:
    type: string
    enum: ['True', 'False', Unknown]
    x-enum-varnames: [ConditionTrue, ConditionFalse, ConditionUnknown]
