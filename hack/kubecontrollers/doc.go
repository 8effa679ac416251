// Package kubecontrollers tests and measures contrib/clientgo under Kubernetes' own
// deployment, replicaset, endpointslice and job controllers.
//
// It is a module of its own because it imports k8s.io/kubernetes. Its versions and
// replacements are those of testcluster/controlplane, so that the two share their
// compiled packages.
package kubecontrollers
