package prune

import (
	"reflect"
	"strings"

	"github.com/kubeskiff/skiff/internal/codec/jsontags"
)

// This file says which values of the built-in kinds are atomic. The server
// compares such a value whole with what its own Go type encodes, so one that
// has lost a zero differs from an equal one. The tables go by name, which also
// serves other projects' types for these kinds. A test holds them to a server's schema.

// mergedLists names the lists of objects that are merged item by item. Other
// lists are atomic, unless they have a patchMergeKey.
var mergedLists = setOf(`addresses allocatedResourcesStatus claims compositePodGroupTemplates conditions containers devices
	drivers env ephemeralContainers evictionResponders healthConditions hostAliases imagePullSecrets initContainers mapping
	matchConditions nodeAllocatableResourceClaimStatuses overhead ownerReferences podGroupTemplates podIPs ports requesters
	reservedFor resourceClaimStatuses resourceClaims resources responders schedulingGates secrets storageHealth storageVersions
	targetResponders topologySpreadConstraints variables volumeDevices volumeHealth volumeMounts volumes webhooks
	x-kubernetes-validations`)

// atomicLists holds the exceptions to both of those rules.
var atomicLists = setOf(`EndpointSlice.ports EndpointSubset.addresses EndpointSubset.ports IngressLoadBalancerIngress.ports
	JobStatus.conditions LoadBalancerIngress.ports MutatingAdmissionPolicySpec.variables NetworkPolicyEgressRule.ports
	NetworkPolicyIngressRule.ports PodStatus.hostIPs ResourceSliceSpec.devices ServiceAccount.imagePullSecrets
	StorageHealth.healthConditions`)

// atomicStructs leaves out the names that are atomic in only some groups. None
// of those has a valid zero outside an atomic list.
var atomicStructs = setOf(`ConfigMapKeySelector EndpointAddress EndpointPort EvictionResponder FileKeySelector LabelSelector
	LocalObjectReference MatchResources NamedRuleWithOperations NodeSelector NodeSelectorTerm ObjectFieldSelector ObjectReference
	OwnerReference ParamKind ParamRef Requester ResourceFieldSelector RoleRef ScopeSelector SecretKeySelector SecretReference
	ServiceBackendPort TargetResponder TopologySelectorTerm TypedLocalObjectReference`)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

func isAtomicList(owner reflect.Type, f jsontags.Field) bool {
	merged := mergedLists[f.Member] || f.Tag.Get("patchMergeKey") != ""
	return f.Type.Kind() == reflect.Slice && (!merged || atomicLists[owner.Name()+"."+f.Member])
}

// selectsAll reports whether a field's zero value means something other than
// "unset". A NetworkPolicy's podSelector is the one selector held by value.
func selectsAll(f jsontags.Field) bool {
	return f.Member == "podSelector" && f.Type.Kind() == reflect.Struct
}
