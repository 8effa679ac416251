# The fields of autoscaling/v2beta2.
swagger: "2.0"
definitions:
  HorizontalPodAutoscaler:
    x-kubernetes-group-version-kind: [{group: autoscaling, version: v2beta2, kind: HorizontalPodAutoscaler}]
    properties:
      metadata: {$ref: '#/definitions/meta.v1.ObjectMeta'}
      spec: {$ref: '#/definitions/HorizontalPodAutoscalerSpec', x-go-pointer: false}
      status: {$ref: '#/definitions/HorizontalPodAutoscalerStatus', x-go-pointer: false}
  HorizontalPodAutoscalerSpec:
    required: [scaleTargetRef, maxReplicas]
    properties:
      scaleTargetRef: {$ref: '#/definitions/CrossVersionObjectReference'}
      minReplicas: {type: integer, format: int32}
      maxReplicas: {type: integer, format: int32}
      metrics: {items: {$ref: '#/definitions/MetricSpec'}}
      behavior: {$ref: '#/definitions/HorizontalPodAutoscalerBehavior'}
  CrossVersionObjectReference:
    required: [kind, name]
    properties:
      kind: {type: string}
      name: {type: string}
      apiVersion: {type: string, x-go-pointer: false}
  MetricSpec:
    required: [type]
    properties:
      type: {$ref: '#/definitions/MetricSourceType'}
      object: {$ref: '#/definitions/ObjectMetricSource'}
      pods: {$ref: '#/definitions/PodsMetricSource'}
      resource: {$ref: '#/definitions/ResourceMetricSource'}
      containerResource: {$ref: '#/definitions/ContainerResourceMetricSource'}
      external: {$ref: '#/definitions/ExternalMetricSource'}
  MetricSourceType:
    type: string
    enum: [Object, Pods, Resource, ContainerResource, External]
    x-enum-varnames: [ObjectMetricSourceType, PodsMetricSourceType, ResourceMetricSourceType, ContainerResourceMetricSourceType, ExternalMetricSourceType]
  ObjectMetricSource:
    required: [describedObject, target, metric]
    properties:
      describedObject: {$ref: '#/definitions/CrossVersionObjectReference'}
      target: {$ref: '#/definitions/MetricTarget'}
      metric: {$ref: '#/definitions/MetricIdentifier'}
  MetricTarget:
    required: [type]
    properties:
      type: {$ref: '#/definitions/MetricTargetType'}
      value: {$ref: '#/definitions/resource.Quantity'}
      averageValue: {$ref: '#/definitions/resource.Quantity'}
      averageUtilization: {type: integer, format: int32}
  MetricTargetType:
    type: string
    enum: [Utilization, Value, AverageValue]
    x-enum-varnames: [UtilizationMetricType, ValueMetricType, AverageValueMetricType]
  MetricIdentifier:
    required: [name]
    properties:
      name: {type: string}
      selector: {$ref: '#/definitions/meta.v1.LabelSelector'}
  PodsMetricSource:
    required: [metric, target]
    properties:
      metric: {$ref: '#/definitions/MetricIdentifier'}
      target: {$ref: '#/definitions/MetricTarget'}
  ResourceMetricSource:
    required: [name, target]
    properties:
      name: {$ref: '#/definitions/io.k8s.api.core.v1.ResourceName'}
      target: {$ref: '#/definitions/MetricTarget'}
  io.k8s.api.core.v1.ResourceName: {type: string}
  ContainerResourceMetricSource:
    required: [name, target, container]
    properties:
      name: {$ref: '#/definitions/io.k8s.api.core.v1.ResourceName'}
      target: {$ref: '#/definitions/MetricTarget'}
      container: {type: string}
  ExternalMetricSource:
    required: [metric, target]
    properties:
      metric: {$ref: '#/definitions/MetricIdentifier'}
      target: {$ref: '#/definitions/MetricTarget'}
  HorizontalPodAutoscalerBehavior:
    properties:
      scaleUp: {$ref: '#/definitions/HPAScalingRules'}
      scaleDown: {$ref: '#/definitions/HPAScalingRules'}
  HPAScalingRules:
    properties:
      stabilizationWindowSeconds: {type: integer, format: int32}
      selectPolicy: {$ref: '#/definitions/ScalingPolicySelect'}
      policies: {items: {$ref: '#/definitions/HPAScalingPolicy'}}
  ScalingPolicySelect:
    type: string
    enum: [Max, Min, Disabled]
    x-enum-varnames: [MaxPolicySelect, MinPolicySelect, DisabledPolicySelect]
  HPAScalingPolicy:
    required: [type, value, periodSeconds]
    properties:
      type: {$ref: '#/definitions/HPAScalingPolicyType'}
      value: {type: integer, format: int32}
      periodSeconds: {type: integer, format: int32}
  HPAScalingPolicyType: {type: string, enum: [Pods, Percent], x-enum-varnames: [PodsScalingPolicy, PercentScalingPolicy]}
  HorizontalPodAutoscalerStatus:
    required: [currentReplicas, desiredReplicas, currentMetrics, conditions]
    properties:
      observedGeneration: {type: integer}
      lastScaleTime: {$ref: '#/definitions/meta.v1.Time'}
      currentReplicas: {type: integer, format: int32}
      desiredReplicas: {type: integer, format: int32}
      currentMetrics: {items: {$ref: '#/definitions/MetricStatus'}}
      conditions: {items: {$ref: '#/definitions/HorizontalPodAutoscalerCondition'}}
  MetricStatus:
    required: [type]
    properties:
      type: {$ref: '#/definitions/MetricSourceType'}
      object: {$ref: '#/definitions/ObjectMetricStatus'}
      pods: {$ref: '#/definitions/PodsMetricStatus'}
      resource: {$ref: '#/definitions/ResourceMetricStatus'}
      containerResource: {$ref: '#/definitions/ContainerResourceMetricStatus'}
      external: {$ref: '#/definitions/ExternalMetricStatus'}
  ObjectMetricStatus:
    required: [metric, current, describedObject]
    properties:
      metric: {$ref: '#/definitions/MetricIdentifier'}
      current: {$ref: '#/definitions/MetricValueStatus'}
      describedObject: {$ref: '#/definitions/CrossVersionObjectReference'}
  MetricValueStatus:
    properties:
      value: {$ref: '#/definitions/resource.Quantity'}
      averageValue: {$ref: '#/definitions/resource.Quantity'}
      averageUtilization: {type: integer, format: int32}
  PodsMetricStatus:
    required: [metric, current]
    properties:
      metric: {$ref: '#/definitions/MetricIdentifier'}
      current: {$ref: '#/definitions/MetricValueStatus'}
  ResourceMetricStatus:
    required: [name, current]
    properties:
      name: {$ref: '#/definitions/io.k8s.api.core.v1.ResourceName'}
      current: {$ref: '#/definitions/MetricValueStatus'}
  ContainerResourceMetricStatus:
    required: [name, current, container]
    properties:
      name: {$ref: '#/definitions/io.k8s.api.core.v1.ResourceName'}
      current: {$ref: '#/definitions/MetricValueStatus'}
      container: {type: string}
  ExternalMetricStatus:
    required: [metric, current]
    properties:
      metric: {$ref: '#/definitions/MetricIdentifier'}
      current: {$ref: '#/definitions/MetricValueStatus'}
  HorizontalPodAutoscalerCondition:
    required: [type, status]
    properties:
      type: {$ref: '#/definitions/HorizontalPodAutoscalerConditionType'}
      status: {$ref: '#/definitions/io.k8s.api.core.v1.ConditionStatus'}
      lastTransitionTime: {$ref: '#/definitions/meta.v1.Time', x-go-pointer: false}
      reason: {type: string, x-go-pointer: false}
      message: {type: string, x-go-pointer: false}
  HorizontalPodAutoscalerConditionType:
    type: string
    enum: [ScalingActive, AbleToScale, ScalingLimited]
    x-enum-varnames: [ScalingActive, AbleToScale, ScalingLimited]
  io.k8s.api.core.v1.ConditionStatus: {type: string}
