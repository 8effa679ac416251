apiVersion: v1
kind: ConfigMap
metadata: {name: web, labels: {app: web}}
data: {mode: fast, empty: ""}
binaryData: {blob: AP8=}
immutable: false
---
apiVersion: v1
kind: Secret
metadata: {name: web, labels: {app: web}}
type: Opaque
data: {key: AP8=}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web, labels: {app: web}}
automountServiceAccountToken: false
imagePullSecrets: [{name: pull}]
---
apiVersion: v1
kind: Service
metadata: {name: web, labels: {app: web}}
spec:
  clusterIP: None
  selector: {app: web}
  ports: [{name: http, port: 80}, {name: dns, port: 53, protocol: UDP, targetPort: dns}]
---
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}}
spec:
  terminationGracePeriodSeconds: 0
  securityContext: {runAsUser: 0}
  volumes: [{name: scratch, emptyDir: {}}, {name: facts, downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}}]
  initContainers: [{name: proxy, image: "proxy:1", restartPolicy: Always}]
  containers:
    - name: web
      image: web:1
      args: [""]
      env: [{name: MODE, value: fast}, {name: EMPTY}]
      ports: [{containerPort: 80}]
      resources: {requests: {cpu: 100m}, limits: {memory: 1Gi}}
      readinessProbe: {httpGet: {port: 80}}
      volumeMounts: [{name: scratch, mountPath: /tmp}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: web, labels: {app: web}}
spec: {accessModes: [ReadWriteOnce], storageClassName: "", resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: web, labels: {app: web}}
spec: {hard: {count/widgets.example.com: "0"}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: web, labels: {app: web}}
spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 10Gi}}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {app: web}}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 50%}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "web:1"}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: web, labels: {app: web}}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "web:1"}]}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: web, labels: {app: web}}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {tolerations: [{operator: Exists}], containers: [{name: web, image: "web:1"}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: web, labels: {app: web}}
spec:
  backoffLimit: 0
  manualSelector: true
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {restartPolicy: Never, containers: [{name: web, image: "web:1"}]}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: web, labels: {app: web}}
spec:
  schedule: "0 * * * *"
  suspend: false
  jobTemplate: {spec: {template: {metadata: {labels: {app: web}}, spec: {restartPolicy: Never, containers: [{name: web, image: "web:1"}]}}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, labels: {app: web}}
spec:
  maxReplicas: 5
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, labels: {app: web}}
spec: {maxUnavailable: 0, selector: {}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, labels: {app: web}}
spec:
  rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web, labels: {app: web}}
spec: {podSelector: {matchLabels: {app: web}}, ingress: [{}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: web, labels: {app: web}}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web, labels: {app: web}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: web}
subjects: [{kind: ServiceAccount, name: web}]
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: web, labels: {app: web}}
spec: {holderIdentity: "", leaseTransitions: 0, renewTime: "2026-01-02T03:04:05.000006Z"}
