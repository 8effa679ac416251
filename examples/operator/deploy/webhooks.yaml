# The operator fills in the caBundles, here and in the CRD.
apiVersion: v1
kind: Service
metadata: {name: site-operator, namespace: site-operator}
spec:
  selector: {app.kubernetes.io/name: site-operator}
  ports: [{port: 443, targetPort: webhooks}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: site-operator}
webhooks:
  - name: default.sites.web.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {namespace: site-operator, name: site-operator, port: 443, path: /mutate-web-example-com-v1-site}
    rules: [{apiGroups: [web.example.com], apiVersions: [v1], resources: [sites], operations: [CREATE, UPDATE]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: site-operator}
webhooks:
  - name: validate.sites.web.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {namespace: site-operator, name: site-operator, port: 443, path: /validate-web-example-com-v1-site}
    rules: [{apiGroups: [web.example.com], apiVersions: [v1], resources: [sites], operations: [CREATE, UPDATE]}]
