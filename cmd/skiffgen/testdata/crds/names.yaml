# Groups, versions and kinds whose names collide in Go or on disk.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gateways.go.example.com}
spec:
  group: go.example.com
  names: {kind: Gateway, plural: gateways}
  scope: Cluster
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clients.go.example.org}
spec:
  group: go.example.org
  names: {kind: Client, plural: clients, listKind: Clients}
  scope: Namespaced
  versions:
    - name: func
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: rosters.go.example.org}
spec:
  group: go.example.org
  names: {kind: ClientList, plural: rosters}
  scope: Namespaced
  versions:
    - name: func
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: news.go.example.org}
spec:
  group: go.example.org
  names: {kind: New, plural: news}
  scope: Cluster
  versions:
    - name: func
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: people.go.example.org}
spec:
  group: go.example.org
  names: {kind: NewResource, plural: people}
  scope: Cluster
  versions:
    - name: func
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: my-kinds.a-b.example}
spec:
  group: a-b.example
  names: {kind: my-kind, plural: my-kinds}
  scope: Cluster
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: leaves.ab.example}
spec:
  group: ab.example
  names: {kind: Leaf, plural: leaves}
  scope: Cluster
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, properties: {client: {type: object}, list: {type: object, properties: {a: {type: string}}}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: leaves.internal.example.com}
spec:
  group: internal.example.com
  names: {kind: Leaf, plural: leaves}
  scope: Cluster
  versions:
    - name: v1-beta
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, properties: {client: {type: object}, list: {type: object, properties: {a: {type: string}}}}}
