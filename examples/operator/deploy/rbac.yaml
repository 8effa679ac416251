# A RoleBinding in each team's namespace would not do. It goes when that namespace is
# deleted, and the operator could no longer take its finalizer off the Sites there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: site-operator}
rules:
  - {apiGroups: [web.example.com], resources: [sites], verbs: [get, list, watch, patch]}
  # Some clusters ask for sites/finalizers before a child may block its owner's deletion.
  - {apiGroups: [web.example.com], resources: [sites/status, sites/finalizers], verbs: [update]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [services], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [secrets], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  # These keep the webhooks' caBundles current.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [site-operator]
    verbs: [get, list, watch, patch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [sites.web.example.com]
    verbs: [get, list, watch, patch]
---
# What it may do in its own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: site-operator, namespace: site-operator}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [site-operator], verbs: [get, update]}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [site-operator-tls], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: site-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: site-operator}
subjects: [{kind: ServiceAccount, name: site-operator, namespace: site-operator}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: site-operator, namespace: site-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: site-operator}
subjects: [{kind: ServiceAccount, name: site-operator, namespace: site-operator}]
