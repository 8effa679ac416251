// Package testcluster runs a real kube-apiserver and etcd on loopback, for
// tests and experiments. It sits on top of package rest, and any client can use
// the config that it returns. There are no nodes, so no pod runs. Kubernetes' own
// controllers run only with [Options.ControllerManager].
//
// [Start] serves one test. [Launch] works anywhere, and returns a [Cluster] that
// can be restarted and can issue credentials.
//
// On first use the programs are built from pinned, checksummed Go modules
// into the user's cache folder, which takes some minutes; see [Build]. Set
// KUBEBUILDER_ASSETS to a folder of ready binaries to use those instead.
//
// No program outlives the process that started it, even if that is killed.
package testcluster
