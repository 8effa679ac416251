# The fields of servicecatalog.k8s.io/v1beta1.
swagger: "2.0"
definitions:
  ClusterServiceBroker:
    x-kubernetes-group-version-kind: [{group: servicecatalog.k8s.io, version: v1beta1, kind: ClusterServiceBroker}]
    properties:
      metadata: {$ref: '#/definitions/meta.v1.ObjectMeta'}
      spec: {$ref: '#/definitions/ClusterServiceBrokerSpec', x-go-pointer: false}
      status: {$ref: '#/definitions/ClusterServiceBrokerStatus', x-go-pointer: false}
  ClusterServiceBrokerSpec:
    properties:
      authInfo: {$ref: '#/definitions/ClusterServiceBrokerAuthInfo'}
      caBundle: {type: string, format: byte}
      catalogRestrictions: {$ref: '#/definitions/CatalogRestrictions'}
      insecureSkipTLSVerify: {type: boolean}
      relistBehavior: {type: string}
      relistDuration: {$ref: '#/definitions/meta.v1.Duration'}
      relistRequests: {type: integer}
      url: {type: string}
  ClusterServiceBrokerAuthInfo:
    properties:
      basic: {$ref: '#/definitions/ClusterBasicAuthConfig'}
      bearer: {$ref: '#/definitions/ClusterBearerTokenAuthConfig'}
  ClusterBasicAuthConfig:
    properties:
      secretRef: {$ref: '#/definitions/ObjectReference'}
  ObjectReference:
    properties:
      name: {type: string}
      namespace: {type: string}
  ClusterBearerTokenAuthConfig:
    properties:
      secretRef: {$ref: '#/definitions/ObjectReference'}
  CatalogRestrictions:
    properties:
      serviceClass: {items: {type: string}}
      servicePlan: {items: {type: string}}
  ClusterServiceBrokerStatus:
    properties:
      conditions: {items: {$ref: '#/definitions/ServiceBrokerCondition'}}
      lastCatalogRetrievalTime: {$ref: '#/definitions/meta.v1.Time'}
      operationStartTime: {$ref: '#/definitions/meta.v1.Time'}
      reconciledGeneration: {type: integer}
  ServiceBrokerCondition:
    properties:
      lastTransitionTime: {$ref: '#/definitions/meta.v1.Time'}
      message: {type: string}
      reason: {type: string}
      status: {type: string}
      type: {type: string}
  ClusterServiceClass:
    x-kubernetes-group-version-kind: [{group: servicecatalog.k8s.io, version: v1beta1, kind: ClusterServiceClass}]
    properties:
      metadata: {$ref: '#/definitions/meta.v1.ObjectMeta'}
      spec: {$ref: '#/definitions/ClusterServiceClassSpec', x-go-pointer: false}
      status: {$ref: '#/definitions/ClusterServiceClassStatus', x-go-pointer: false}
  ClusterServiceClassSpec:
    properties:
      bindable: {type: boolean}
      bindingRetrievable: {type: boolean}
      clusterServiceBrokerName: {type: string}
      description: {type: string}
      externalID: {type: string}
      externalMetadata: {$ref: '#/definitions/runtime.RawExtension'}
      externalName: {type: string}
      planUpdatable: {type: boolean}
      requires: {items: {type: string}}
      tags: {items: {type: string}}
  ClusterServiceClassStatus:
    properties:
      removedFromBrokerCatalog: {type: boolean}
  ClusterServicePlan:
    x-kubernetes-group-version-kind: [{group: servicecatalog.k8s.io, version: v1beta1, kind: ClusterServicePlan}]
    properties:
      metadata: {$ref: '#/definitions/meta.v1.ObjectMeta'}
      spec: {$ref: '#/definitions/ClusterServicePlanSpec', x-go-pointer: false}
      status: {$ref: '#/definitions/ClusterServicePlanStatus', x-go-pointer: false}
  ClusterServicePlanSpec:
    properties:
      bindable: {type: boolean}
      clusterServiceBrokerName: {type: string}
      clusterServiceClassRef: {$ref: '#/definitions/ClusterObjectReference'}
      description: {type: string}
      externalID: {type: string}
      externalMetadata: {$ref: '#/definitions/runtime.RawExtension'}
      externalName: {type: string}
      free: {type: boolean}
      instanceCreateParameterSchema: {$ref: '#/definitions/runtime.RawExtension'}
      instanceUpdateParameterSchema: {$ref: '#/definitions/runtime.RawExtension'}
      serviceBindingCreateParameterSchema: {$ref: '#/definitions/runtime.RawExtension'}
      serviceBindingCreateResponseSchema: {$ref: '#/definitions/runtime.RawExtension'}
  ClusterObjectReference:
    properties:
      name: {type: string}
  ClusterServicePlanStatus:
    properties:
      removedFromBrokerCatalog: {type: boolean}
  ServiceBinding:
    x-kubernetes-group-version-kind: [{group: servicecatalog.k8s.io, version: v1beta1, kind: ServiceBinding}]
    properties:
      metadata: {$ref: '#/definitions/meta.v1.ObjectMeta'}
      spec: {$ref: '#/definitions/ServiceBindingSpec', x-go-pointer: false}
      status: {$ref: '#/definitions/ServiceBindingStatus', x-go-pointer: false}
  ServiceBindingSpec:
    properties:
      externalID: {type: string}
      instanceRef: {$ref: '#/definitions/LocalObjectReference'}
      parameters: {$ref: '#/definitions/runtime.RawExtension'}
      parametersFrom: {items: {$ref: '#/definitions/ParametersFromSource'}}
      secretName: {type: string}
      secretTransforms: {items: {$ref: '#/definitions/SecretTransform'}}
      userInfo: {$ref: '#/definitions/UserInfo'}
  LocalObjectReference:
    properties:
      name: {type: string}
  ParametersFromSource:
    properties:
      secretKeyRef: {$ref: '#/definitions/SecretKeyReference'}
  SecretKeyReference:
    properties:
      key: {type: string}
      name: {type: string}
  SecretTransform:
    properties:
      addKey: {$ref: '#/definitions/AddKeyTransform'}
      addKeysFrom: {$ref: '#/definitions/AddKeysFromTransform'}
      removeKey: {$ref: '#/definitions/RemoveKeyTransform'}
      renameKey: {$ref: '#/definitions/RenameKeyTransform'}
  AddKeyTransform:
    properties:
      jsonPathExpression: {type: string}
      key: {type: string}
      stringValue: {type: string}
      value: {type: string, format: byte}
  AddKeysFromTransform:
    properties:
      secretRef: {$ref: '#/definitions/ObjectReference'}
  RemoveKeyTransform:
    properties:
      key: {type: string}
  RenameKeyTransform:
    properties:
      from: {type: string}
      to: {type: string}
  UserInfo:
    properties:
      extra: {additionalProperties: {items: {type: string}}}
      groups: {items: {type: string}}
      uid: {type: string}
      username: {type: string}
  ServiceBindingStatus:
    properties:
      asyncOpInProgress: {type: boolean}
      conditions: {items: {$ref: '#/definitions/ServiceBindingCondition'}}
      currentOperation: {type: string}
      externalProperties: {$ref: '#/definitions/ServiceBindingPropertiesState'}
      inProgressProperties: {$ref: '#/definitions/ServiceBindingPropertiesState'}
      lastOperation: {type: string}
      operationStartTime: {$ref: '#/definitions/meta.v1.Time'}
      orphanMitigationInProgress: {type: boolean}
      reconciledGeneration: {type: integer}
      unbindStatus: {type: string}
  ServiceBindingCondition:
    properties:
      lastTransitionTime: {$ref: '#/definitions/meta.v1.Time'}
      message: {type: string}
      reason: {type: string}
      status: {type: string}
      type: {type: string}
  ServiceBindingPropertiesState:
    properties:
      parameterChecksum: {type: string}
      parameters: {$ref: '#/definitions/runtime.RawExtension'}
      userInfo: {$ref: '#/definitions/UserInfo'}
  ServiceBroker:
    x-kubernetes-group-version-kind: [{group: servicecatalog.k8s.io, version: v1beta1, kind: ServiceBroker}]
    properties:
      metadata: {$ref: '#/definitions/meta.v1.ObjectMeta'}
      spec: {$ref: '#/definitions/ServiceBrokerSpec', x-go-pointer: false}
      status: {$ref: '#/definitions/ServiceBrokerStatus', x-go-pointer: false}
  ServiceBrokerSpec:
    properties:
      authInfo: {$ref: '#/definitions/ServiceBrokerAuthInfo'}
      caBundle: {type: string, format: byte}
      catalogRestrictions: {$ref: '#/definitions/CatalogRestrictions'}
      insecureSkipTLSVerify: {type: boolean}
      relistBehavior: {type: string}
      relistDuration: {$ref: '#/definitions/meta.v1.Duration'}
      relistRequests: {type: integer}
      url: {type: string}
  ServiceBrokerAuthInfo:
    properties:
      basic: {$ref: '#/definitions/BasicAuthConfig'}
      bearer: {$ref: '#/definitions/BearerTokenAuthConfig'}
  BasicAuthConfig:
    properties:
      secretRef: {$ref: '#/definitions/LocalObjectReference'}
  BearerTokenAuthConfig:
    properties:
      secretRef: {$ref: '#/definitions/LocalObjectReference'}
  ServiceBrokerStatus:
    properties:
      conditions: {items: {$ref: '#/definitions/ServiceBrokerCondition'}}
      lastCatalogRetrievalTime: {$ref: '#/definitions/meta.v1.Time'}
      operationStartTime: {$ref: '#/definitions/meta.v1.Time'}
      reconciledGeneration: {type: integer}
  ServiceInstance:
    x-kubernetes-group-version-kind: [{group: servicecatalog.k8s.io, version: v1beta1, kind: ServiceInstance}]
    properties:
      metadata: {$ref: '#/definitions/meta.v1.ObjectMeta'}
      spec: {$ref: '#/definitions/ServiceInstanceSpec', x-go-pointer: false}
      status: {$ref: '#/definitions/ServiceInstanceStatus', x-go-pointer: false}
  ServiceInstanceSpec:
    properties:
      clusterServiceClassExternalID: {type: string}
      clusterServiceClassExternalName: {type: string}
      clusterServiceClassName: {type: string}
      clusterServiceClassRef: {$ref: '#/definitions/ClusterObjectReference'}
      clusterServicePlanExternalID: {type: string}
      clusterServicePlanExternalName: {type: string}
      clusterServicePlanName: {type: string}
      clusterServicePlanRef: {$ref: '#/definitions/ClusterObjectReference'}
      externalID: {type: string}
      parameters: {$ref: '#/definitions/runtime.RawExtension'}
      parametersFrom: {items: {$ref: '#/definitions/ParametersFromSource'}}
      updateRequests: {type: integer}
      userInfo: {$ref: '#/definitions/UserInfo'}
  ServiceInstanceStatus:
    properties:
      asyncOpInProgress: {type: boolean}
      conditions: {items: {$ref: '#/definitions/ServiceInstanceCondition'}}
      currentOperation: {type: string}
      dashboardURL: {type: string}
      deprovisionStatus: {type: string}
      externalProperties: {$ref: '#/definitions/ServiceInstancePropertiesState'}
      inProgressProperties: {$ref: '#/definitions/ServiceInstancePropertiesState'}
      lastOperation: {type: string}
      observedGeneration: {type: integer}
      operationStartTime: {$ref: '#/definitions/meta.v1.Time'}
      orphanMitigationInProgress: {type: boolean}
      provisionStatus: {type: string}
      reconciledGeneration: {type: integer}
  ServiceInstanceCondition:
    properties:
      lastTransitionTime: {$ref: '#/definitions/meta.v1.Time'}
      message: {type: string}
      reason: {type: string}
      status: {type: string}
      type: {type: string}
  ServiceInstancePropertiesState:
    properties:
      clusterServicePlanExternalID: {type: string}
      clusterServicePlanExternalName: {type: string}
      parameterChecksum: {type: string}
      parameters: {$ref: '#/definitions/runtime.RawExtension'}
      userInfo: {$ref: '#/definitions/UserInfo'}
