# What the operator may do in a team's namespace. Only RoleBindings refer to this
# role, so it grants nothing across the cluster.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: site-operator}
rules:
  - {apiGroups: [web.example.com], resources: [sites], verbs: [get, list, watch, patch]}
  # Some clusters ask for sites/finalizers before a child may block its owner's deletion.
  - {apiGroups: [web.example.com], resources: [sites/status, sites/finalizers], verbs: [get, update]}
  # Those clusters also ask for delete before an owner reference may change.
  - {apiGroups: [apps], resources: [deployments], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [services], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [monitoring.coreos.com], resources: [servicemonitors], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [secrets], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
# What it may do in its own.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: site-operator, namespace: site-operator}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [site-operator], verbs: [get, update]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [site-directory], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: site-operator, namespace: site-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: site-operator}
subjects: [{kind: ServiceAccount, name: site-operator, namespace: site-operator}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: site-operator, namespace: team-a}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: site-operator}
subjects: [{kind: ServiceAccount, name: site-operator, namespace: site-operator}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: site-operator, namespace: team-b}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: site-operator}
subjects: [{kind: ServiceAccount, name: site-operator, namespace: site-operator}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: site-operator, namespace: team-c}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: site-operator}
subjects: [{kind: ServiceAccount, name: site-operator, namespace: site-operator}]
