# The fields of autoscaling/v2beta1.
swagger: "2.0"
definitions:
  HorizontalPodAutoscaler:
    x-kubernetes-group-version-kind: [{group: autoscaling, version: v2beta1, kind: HorizontalPodAutoscaler}]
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
    required: [target, metricName, targetValue]
    properties:
      target: {$ref: '#/definitions/CrossVersionObjectReference'}
      metricName: {type: string}
      targetValue: {$ref: '#/definitions/resource.Quantity'}
      selector: {$ref: '#/definitions/meta.v1.LabelSelector'}
      averageValue: {$ref: '#/definitions/resource.Quantity'}
  PodsMetricSource:
    required: [metricName, targetAverageValue]
    properties:
      metricName: {type: string}
      targetAverageValue: {$ref: '#/definitions/resource.Quantity'}
      selector: {$ref: '#/definitions/meta.v1.LabelSelector'}
  ResourceMetricSource:
    required: [name]
    properties:
      name: {$ref: '#/definitions/io.k8s.api.core.v1.ResourceName'}
      targetAverageUtilization: {type: integer, format: int32}
      targetAverageValue: {$ref: '#/definitions/resource.Quantity'}
  io.k8s.api.core.v1.ResourceName: {type: string}
  ContainerResourceMetricSource:
    required: [name, container]
    properties:
      name: {$ref: '#/definitions/io.k8s.api.core.v1.ResourceName'}
      targetAverageUtilization: {type: integer, format: int32}
      targetAverageValue: {$ref: '#/definitions/resource.Quantity'}
      container: {type: string}
  ExternalMetricSource:
    required: [metricName]
    properties:
      metricName: {type: string}
      metricSelector: {$ref: '#/definitions/meta.v1.LabelSelector'}
      targetValue: {$ref: '#/definitions/resource.Quantity'}
      targetAverageValue: {$ref: '#/definitions/resource.Quantity'}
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
    required: [target, metricName, currentValue]
    properties:
      target: {$ref: '#/definitions/CrossVersionObjectReference'}
      metricName: {type: string}
      currentValue: {$ref: '#/definitions/resource.Quantity'}
      selector: {$ref: '#/definitions/meta.v1.LabelSelector'}
      averageValue: {$ref: '#/definitions/resource.Quantity'}
  PodsMetricStatus:
    required: [metricName, currentAverageValue]
    properties:
      metricName: {type: string}
      currentAverageValue: {$ref: '#/definitions/resource.Quantity'}
      selector: {$ref: '#/definitions/meta.v1.LabelSelector'}
  ResourceMetricStatus:
    required: [name, currentAverageValue]
    properties:
      name: {$ref: '#/definitions/io.k8s.api.core.v1.ResourceName'}
      currentAverageUtilization: {type: integer, format: int32}
      currentAverageValue: {$ref: '#/definitions/resource.Quantity'}
  ContainerResourceMetricStatus:
    required: [name, currentAverageValue, container]
    properties:
      name: {$ref: '#/definitions/io.k8s.api.core.v1.ResourceName'}
      currentAverageUtilization: {type: integer, format: int32}
      currentAverageValue: {$ref: '#/definitions/resource.Quantity'}
      container: {type: string}
  ExternalMetricStatus:
    required: [metricName, currentValue]
    properties:
      metricName: {type: string}
      metricSelector: {$ref: '#/definitions/meta.v1.LabelSelector'}
      currentValue: {$ref: '#/definitions/resource.Quantity'}
      currentAverageValue: {$ref: '#/definitions/resource.Quantity'}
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
