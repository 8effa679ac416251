apiVersion: v1
kind: ServiceAccount
metadata: {name: site-operator, namespace: site-operator}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: site-operator, namespace: site-operator}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: site-operator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: site-operator}
    spec:
      serviceAccountName: site-operator
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: site-operator:dev
          args: ["-listen=:8080"]
          ports: [{name: http, containerPort: 8080}, {name: webhooks, containerPort: 9443}]
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
