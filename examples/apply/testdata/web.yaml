apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: web
          image: web:1.0
          envFrom:
            - configMapRef:
                name: settings
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  GREETING: grüß dich
  BANNER: |
    Open all day
    and all night
