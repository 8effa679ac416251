# A valid object of each kind. A key is "Kind", or "apiVersion Kind" where a
# version differs. "Kind/subresource" is a change to make through a subresource.
# The tests fill in the metadata and the $VARIABLES.

Pod:
  spec: &pod
    containers: [{name: app, image: app, resources: {requests: {cpu: 100m}}}]
Pod/status: {status: {message: checked}}
Pod/resize: {spec: {containers: [{name: app, resources: {requests: {cpu: 200m}}}]}}
Pod/ephemeralcontainers: {spec: {ephemeralContainers: [{name: debug, image: shell}]}}
PodTemplate:
  template: &template {metadata: {labels: {app: web}}, spec: *pod}
Binding: {target: {kind: Node, name: node-1}}
policy/v1 Eviction: {deleteOptions: {gracePeriodSeconds: 0}}
TokenRequest: {spec: {audiences: [vault], expirationSeconds: 3600}}
Scale: {spec: {replicas: 3}}
ComponentStatus: {conditions: [{type: Healthy, status: "True"}]}
ConfigMap: {data: {mode: fast}, binaryData: {blob: AP8=}}
Secret: {data: {key: AP8=}}
Endpoints: {}
v1 Event: {involvedObject: {kind: Pod, namespace: $NAMESPACE, name: web}, reason: Started}
Event:
  eventTime: "2024-05-06T07:08:09.123456Z"
  regarding: {kind: Pod, namespace: $NAMESPACE, name: web}
  reportingController: example.com/tests
  reportingInstance: one
  action: Start
  reason: Started
  type: Normal
LimitRange: {spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 1Ti}}]}}
Namespace: {spec: {finalizers: [kubernetes]}}
Namespace/status: {status: {conditions: [{type: Checked, status: "True"}]}}
Namespace/finalize: {spec: {finalizers: []}}
Node: {spec: {unschedulable: true}}
Node/status: {status: {capacity: {cpu: "4"}}}
PersistentVolume: {spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: example.com, volumeHandle: v}}}
PersistentVolume/status: {status: {message: checked}}
PersistentVolumeClaim: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
PersistentVolumeClaim/status: {status: {capacity: {storage: 2Gi}}}
ReplicationController: {spec: {selector: {app: web}, template: *template}}
ReplicationController/status: &replicas {status: {replicas: 2}}
ResourceQuota: {spec: {hard: {count/gnomes.example.com: "5"}}}
ResourceQuota/status: {status: {hard: {count/gnomes.example.com: "5"}}}
Service: {spec: {ports: [{port: 80, targetPort: http}]}}
Service/status: {status: {conditions: &conditions [{type: Checked, status: "True", reason: Test, message: fine, lastTransitionTime: "2024-05-06T07:08:09Z"}]}}
ServiceAccount: {automountServiceAccountToken: false}

MutatingWebhookConfiguration: &webhooks
  webhooks:
    - {name: hook.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {namespace: default, name: absent}}}
ValidatingWebhookConfiguration: *webhooks
MutatingAdmissionPolicy:
  spec:
    matchConstraints: &gnomes {resourceRules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [gnomes]}]}
    reinvocationPolicy: Never
    mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'remove', path: '/hat'}]"}}]
MutatingAdmissionPolicyBinding: {spec: {policyName: absent}}
ValidatingAdmissionPolicy: {spec: {matchConstraints: *gnomes, validations: [{expression: "true"}]}}
ValidatingAdmissionPolicy/status: &checked {status: {conditions: *conditions}}
ValidatingAdmissionPolicyBinding: {spec: {policyName: absent, validationActions: [Warn]}}

CustomResourceDefinition:
  metadata: {name: samples.fixtures.example.com}
  spec:
    group: fixtures.example.com
    scope: Cluster
    names: {kind: Sample, plural: samples}
    versions:
      - name: v1
        served: true
        storage: true
        schema:
          openAPIV3Schema:
            type: object
            properties:
              size: {type: number, default: 3, maximum: 9.5}
              tags: {type: array, items: {type: string, enum: [a, b]}}
              extra: {type: object, additionalProperties: {type: string}}
APIService:
  metadata: {name: v1.local.example.com}
  spec: {group: local.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 1}

ControllerRevision: {revision: 1, data: {spec: {paused: true}}}
DaemonSet: &workload {spec: {selector: &selector {matchLabels: {app: web}}, template: *template}}
DaemonSet/status: {status: {numberReady: 2}}
Deployment: *workload
Deployment/status: *replicas
ReplicaSet: *workload
ReplicaSet/status: *replicas
StatefulSet: *workload
StatefulSet/status: *replicas

SelfSubjectReview: {}
TokenReview: {spec: {token: not-a-token}}
SubjectAccessReview: {spec: &review {user: jo, resourceAttributes: &attributes {namespace: $NAMESPACE, verb: get, resource: pods}}}
LocalSubjectAccessReview: {metadata: {namespace: $NAMESPACE}, spec: *review}
SelfSubjectAccessReview: {spec: {resourceAttributes: *attributes}}
SelfSubjectRulesReview: {spec: {namespace: $NAMESPACE}}

autoscaling/v1 HorizontalPodAutoscaler:
  spec: {scaleTargetRef: &target {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5, targetCPUUtilizationPercentage: 60}
autoscaling/v2beta1 HorizontalPodAutoscaler:
  spec: {scaleTargetRef: *target, maxReplicas: 5, metrics: [{type: Resource, resource: {name: memory, targetAverageValue: 1Gi}}]}
HorizontalPodAutoscaler:
  spec:
    scaleTargetRef: *target
    maxReplicas: 5
    metrics: [{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}]
HorizontalPodAutoscaler/status: {status: {currentReplicas: 2}}

Job: &job {spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}}
Job/status: {status: {active: 1}}
CronJob: {spec: {schedule: "@daily", jobTemplate: *job}}
CronJob/status: {status: {lastScheduleTime: "2024-05-06T07:08:09Z"}}

CertificateSigningRequest: {spec: {request: $REQUEST_PEM, signerName: example.com/signer, usages: [client auth]}}
CertificateSigningRequest/approval: {status: {conditions: [{type: Approved, status: "True"}]}}
ClusterTrustBundle: {spec: {trustBundle: $CERTIFICATE}}
PodCertificateRequest:
  spec:
    signerName: example.com/signer
    podName: web
    podUID: &uid 5477c2ce-1b4f-4a3e-9a41-6f6d1f1c0e11
    serviceAccountName: default
    serviceAccountUID: *uid
    nodeName: node-1
    nodeUID: *uid
    stubPKCS10Request: $REQUEST_DER

Lease: {spec: {holderIdentity: one, renewTime: "2024-05-06T07:08:09.123456Z"}}
LeaseCandidate: {spec: {leaseName: leader, binaryVersion: 1.37.0, emulationVersion: 1.37.0, strategy: OldestEmulationVersion}}
EndpointSlice: {addressType: IPv4, ports: [{name: http, port: 80}]}

FlowSchema: {spec: {priorityLevelConfiguration: {name: global-default}, matchingPrecedence: 9000}}
PriorityLevelConfiguration: {spec: {type: Limited, limited: {limitResponse: {type: Reject}}}}
PriorityLevelConfiguration/status: {status: {conditions: [{type: Checked, status: "True"}]}}
StorageVersion: {metadata: {name: example.com.gnomes}}
StorageVersionMigration: {spec: {resource: {group: apps, resource: deployments}}}
storagemigration.k8s.io/v1alpha1 StorageVersionMigration: {spec: {resource: {group: apps, version: v1, resource: deployments}}}

Eviction: {spec: {target: {pod: {name: web, uid: *uid}}}}
EvictionRequest: {spec: {target: {pod: {name: web, uid: *uid}}, requester: example.com/tests, intent: Eviction}}

Ingress: {spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
Ingress/status: {status: {loadBalancer: {ingress: [{hostname: lb.example.com}]}}}
IngressClass: {spec: {controller: example.com/ingress}}
IPAddress: {metadata: {name: 192.0.2.1}, spec: {parentRef: {group: example.com, resource: gnomes, name: one}}}
NetworkPolicy: {spec: {podSelector: *selector, policyTypes: [Egress]}}
ServiceCIDR: {spec: {cidrs: [192.0.2.0/24]}}

RuntimeClass: {handler: runc}
node.k8s.io/v1alpha1 RuntimeClass: {spec: {runtimeHandler: runc}}
PodDisruptionBudget: {spec: {selector: *selector, minAvailable: 50%}}
PodDisruptionBudget/status: {status: {expectedPods: 2}}
PodSecurityPolicy:
  spec: {seLinux: &any {rule: RunAsAny}, runAsUser: *any, supplementalGroups: *any, fsGroup: *any, hostPorts: [{min: 1, max: 9}]}

Role: &role {rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
ClusterRole: *role
RoleBinding: &binding {roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}, subjects: [{kind: User, name: jo}]}
ClusterRoleBinding: *binding

DeviceClass: {spec: {selectors: [{cel: {expression: "true"}}]}}
DeviceTaintRule: {spec: {taint: {key: example.com/broken, effect: NoSchedule}}}
DeviceTaintRule/status: *checked
ResourceClaim: &claim {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}
ResourceClaimTemplate: {spec: *claim}
resource.k8s.io/v1beta1 ResourceClaim: &flatClaim {spec: {devices: {requests: [{name: gpu, deviceClassName: gpu}]}}}
resource.k8s.io/v1beta1 ResourceClaimTemplate: {spec: *flatClaim}
ResourceSlice: {spec: {driver: gpu.example.com, nodeName: node-1, pool: {name: one, resourceSliceCount: 1}}}
ResourcePoolStatusRequest: {spec: {driver: gpu.example.com}}

PriorityClass: {value: 1000}
Workload: {spec: {podGroupTemplates: [{name: workers, schedulingPolicy: &gang {gang: {minCount: 2}}}]}}
PodGroup: {spec: {schedulingPolicy: *gang}}
PodGroup/status: *checked
CompositePodGroup: {spec: {workloadRef: {workloadName: train, templateName: all}, schedulingPolicy: {basic: {}}}}

CSIDriver: {spec: {attachRequired: false}}
CSINode: {spec: {drivers: [{name: example.com, nodeID: one}]}}
CSIStorageCapacity: {storageClassName: fast, capacity: 1Ti}
StorageClass: {provisioner: example.com/disks}
VolumeAttachment: {spec: {attacher: example.com, nodeName: node-1, source: {persistentVolumeName: disk}}}
VolumeAttachment/status: {status: {attached: true}}
VolumeAttributesClass: {driverName: example.com, parameters: {tier: gold}}

ServiceBroker: &broker {spec: {url: "https://broker.example.com", caBundle: AP8=, relistBehavior: Duration, relistDuration: 15m0s}}
ServiceBroker/status: &reconciled {status: {reconciledGeneration: 1}}
ClusterServiceBroker: *broker
ClusterServiceBroker/status: *reconciled
ClusterServiceClass: {spec: {clusterServiceBrokerName: one, externalName: db, bindable: true, externalMetadata: {cost: {usd: 5}}}}
ClusterServiceClass/status: &removed {status: {removedFromBrokerCatalog: true}}
ClusterServicePlan: {spec: {clusterServiceClassRef: {name: db}, externalName: small, free: true, instanceCreateParameterSchema: {type: object}}}
ClusterServicePlan/status: *removed
ServiceInstance: {spec: {clusterServiceClassExternalName: db, clusterServicePlanExternalName: small, parameters: {size: 3}}}
ServiceInstance/status: *reconciled
ServiceBinding: {spec: {instanceRef: {name: db}, secretName: db, secretTransforms: [{addKey: {key: salt, value: AP8=}}]}}
ServiceBinding/status: *reconciled

Cluster:
  spec:
    serverAddressByClientCIDRs: [{clientCIDR: 0.0.0.0/0, serverAddress: "east.example.com:443"}]
    secretRef: {name: east}
Cluster/status:
  status:
    conditions:
      - {type: Ready, status: "True", lastProbeTime: "2024-05-06T07:08:09Z", lastTransitionTime: "2024-05-06T07:08:00Z", reason: Up, message: fine}
    zones: [east-a, east-b]
    region: east

Widget: &custom {spec: {replicas: 1, colour: red}}
Widget/status: *replicas
Gadget: *custom
Gadget/status: *replicas
