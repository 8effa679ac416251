package dynamic

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/internal/verbs/apigroup"
)

// MadeByCluster reports whether Kubernetes makes an object for itself, from other
// objects or from its machines: a workload's pods, a Service's endpoints, a node.
// A backup should leave such an object out, since another cluster makes its own,
// and a copy would conflict with that one or run beside it.
//
// It is false for ReplicaSets and ControllerRevisions, which hold the history for
// rollbacks and are adopted again, and for volumes and claims that outlive a pod.
func MadeByCluster(obj *unstructured.Unstructured) bool {
	var owner string
	if ref := metav1.GetControllerOfNoCopy(obj); ref != nil {
		if kind := groupKindOf(ref.APIVersion, ref.Kind); apigroup.BuiltIn(kind.Group) {
			owner = kind.Kind
		}
	}
	labels, namespace, name := obj.GetLabels(), obj.GetNamespace(), obj.GetName()
	isAPIServer := name == "kubernetes" && (namespace == "default" || namespace == "")
	switch kindOf(obj) {
	case "Event", "Event.events.k8s.io", "Node", "CSINode.storage.k8s.io", "VolumeAttachment.storage.k8s.io", "CSIStorageCapacity.storage.k8s.io",
		"IPAddress.networking.k8s.io", "ResourceSlice.resource.k8s.io", "ResourcePoolStatusRequest.resource.k8s.io",
		"StorageVersion.internal.apiserver.k8s.io", "LeaseCandidate.coordination.k8s.io", "PodCertificateRequest.certificates.k8s.io",
		"Eviction.lifecycle.k8s.io", "EvictionRequest.lifecycle.k8s.io":
		return true
	case "Pod", "Job.batch", "ResourceClaim.resource.k8s.io", "PodGroup.scheduling.k8s.io", "Workload.scheduling.k8s.io":
		return owner != ""
	case "PersistentVolumeClaim":
		return owner == "Pod"
	case "Endpoints", "EndpointSlice.discovery.k8s.io":
		return owner != "" || isAPIServer || labels["endpoints.kubernetes.io/managed-by"] != "" ||
			slices.ContainsFunc(obj.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Manager == "kube-controller-manager" })
	case "Service", "ServiceCIDR.networking.k8s.io":
		return isAPIServer
	case "ConfigMap":
		return describesCluster(namespace, name)
	case "Lease.coordination.k8s.io":
		return namespace == "kube-node-lease" || namespace == "kube-system"
	case "APIService.apiregistration.k8s.io":
		return labels["kube-aggregator.kubernetes.io/automanaged"] != ""
	case "ClusterTrustBundle.certificates.k8s.io":
		return at[string](obj.Object, "spec", "signerName") == "kubernetes.io/kube-apiserver-serving"
	case "CertificateSigningRequest.certificates.k8s.io":
		return slices.Contains(at[[]any](obj.Object, "spec", "groups"), "system:nodes") ||
			slices.Contains(at[[]any](obj.Object, "spec", "groups"), "system:bootstrappers")
	}
	return false
}
