package kinds

import "strings"

// Traits are the ways in which a real server's storage treats one kind
// differently from another.
type Traits struct {
	// Generation: metadata.generation counts changes outside metadata and status.
	Generation bool
	// CreateOnUpdate: an update of a missing object creates it.
	CreateOnUpdate bool
	// NeedsVersion: an update must carry a resourceVersion.
	NeedsVersion bool
	// ReturnsDeleted: a delete answers with the object, not with a Status.
	ReturnsDeleted bool
	// StatusOnly: a write to the status subresource cannot change metadata.
	StatusOnly bool
	// Orphans: a delete that names no propagation policy orphans dependents.
	Orphans bool
	// QualifiedFinalizers: a finalizer needs a slash, unless Kubernetes defines it.
	QualifiedFinalizers bool
	// Fields gives the path of each field that a selector may name, beyond
	// the object's name and namespace.
	Fields map[string]string
	// Scale is set for a kind with the scale subresource.
	Scale *ScalePaths
}

// ScalePaths says where an object keeps what its Scale shows.
type ScalePaths struct{ Spec, Status, Selector []string }

// Each list names resources, as the strategies under pkg/registry in
// Kubernetes 1.37 treat them. An entry that starts with a dot is a whole group.
const (
	withGeneration = `pods podtemplates replicationcontrollers
		daemonsets.apps deployments.apps replicasets.apps statefulsets.apps .batch .autoscaling
		.admissionregistration.k8s.io .apiextensions.k8s.io .discovery.k8s.io .flowcontrol.apiserver.k8s.io
		.lifecycle.k8s.io ingressclasses.networking.k8s.io ingresses.networking.k8s.io
		networkpolicies.networking.k8s.io poddisruptionbudgets.policy priorityclasses.scheduling.k8s.io
		deviceclasses.resource.k8s.io devicetaintrules.resource.k8s.io resourceslices.resource.k8s.io`
	createdOnUpdate = `endpoints events limitranges services
		.coordination.k8s.io .node.k8s.io .rbac.authorization.k8s.io`
	needingVersion = `.admissionregistration.k8s.io .apiextensions.k8s.io .apiregistration.k8s.io
		.coordination.k8s.io .internal.apiserver.k8s.io .lifecycle.k8s.io .node.k8s.io .storagemigration.k8s.io
		clustertrustbundles.certificates.k8s.io podcertificaterequests.certificates.k8s.io
		poddisruptionbudgets.policy resourcepoolstatusrequests.resource.k8s.io
		compositepodgroups.scheduling.k8s.io podgroups.scheduling.k8s.io workloads.scheduling.k8s.io
		csidrivers.storage.k8s.io csinodes.storage.k8s.io csistoragecapacities.storage.k8s.io
		volumeattachments.storage.k8s.io`
	returnedOnDelete = `namespaces persistentvolumeclaims persistentvolumes pods podtemplates resourcequotas
		serviceaccounts services deviceclasses.resource.k8s.io resourceclaims.resource.k8s.io
		resourceclaimtemplates.resource.k8s.io resourcepoolstatusrequests.resource.k8s.io
		resourceslices.resource.k8s.io csidrivers.storage.k8s.io csinodes.storage.k8s.io
		storageclasses.storage.k8s.io volumeattachments.storage.k8s.io volumeattributesclasses.storage.k8s.io`
	withStatusOnly = `.admissionregistration.k8s.io .apiextensions.k8s.io .apiregistration.k8s.io
		.flowcontrol.apiserver.k8s.io .internal.apiserver.k8s.io .lifecycle.k8s.io .resource.k8s.io
		.scheduling.k8s.io .storage.k8s.io .storagemigration.k8s.io
		podcertificaterequests.certificates.k8s.io servicecidrs.networking.k8s.io`
	orphaning        = `replicationcontrollers jobs.batch`
	withAnyFinalizer = `.admissionregistration.k8s.io .apiextensions.k8s.io .apiregistration.k8s.io
		.coordination.k8s.io .node.k8s.io .policy`
)

// selectable lists each resource's field labels. A label is its own path,
// unless one follows an equals sign. Servers accept status.podIPs, but give it no value.
var selectable = map[string]string{
	"events": `involvedObject.apiVersion involvedObject.fieldPath involvedObject.kind involvedObject.name
		involvedObject.namespace involvedObject.resourceVersion involvedObject.uid
		reason reportingComponent source=source.component type`,
	"events.events.k8s.io": `regarding.apiVersion regarding.fieldPath regarding.kind regarding.name
		regarding.namespace regarding.resourceVersion regarding.uid reason reportingController type`,
	"namespaces": `status.phase`,
	"nodes":      `spec.unschedulable`,
	"pods": `spec.hostNetwork spec.nodeName spec.restartPolicy spec.schedulerName spec.serviceAccountName
		status.nominatedNodeName status.phase status.podIP status.podIPs= spec.host=spec.nodeName`,
	"replicationcontrollers": `status.replicas`,
	"secrets":                `type`,
	"services":               `spec.clusterIP spec.type`,
	"jobs.batch":             `status.successful=status.succeeded`,
	"certificatesigningrequests.certificates.k8s.io": `spec.signerName`,
	"clustertrustbundles.certificates.k8s.io":        `spec.signerName`,
	"podcertificaterequests.certificates.k8s.io":     `spec.nodeName spec.podName spec.signerName`,
	"resourceslices.resource.k8s.io":                 `spec.driver spec.nodeName spec.pool.name`,
}

// movedTo gives the group whose storage a resource shares.
var movedTo = map[string]string{
	"events.events.k8s.io":           "",
	"daemonsets.extensions":          "apps",
	"deployments.extensions":         "apps",
	"replicasets.extensions":         "apps",
	"ingresses.extensions":           "networking.k8s.io",
	"networkpolicies.extensions":     "networking.k8s.io",
	"podsecuritypolicies.extensions": "policy",
}

func builtinTraits(k *Kind) Traits {
	storage := k.Storage()
	in := func(list string) bool {
		for entry := range strings.FieldsSeq(list) {
			if entry == storage.String() || entry == "."+storage.Group {
				return true
			}
		}
		return false
	}
	traits := Traits{
		Generation:     in(withGeneration),
		CreateOnUpdate: in(createdOnUpdate),
		NeedsVersion:   in(needingVersion),
		ReturnsDeleted: in(returnedOnDelete),
		StatusOnly:     in(withStatusOnly),
		Orphans:        in(orphaning),
		Fields:         map[string]string{},
	}
	traits.QualifiedFinalizers = !in(withAnyFinalizer) && !k.legacyEvent()
	for entry := range strings.FieldsSeq(selectable[k.Resource().String()]) {
		label, path, ok := strings.Cut(entry, "=")
		if !ok {
			path = label
		}
		traits.Fields[label] = path
	}
	if k.Has("scale") {
		traits.Scale = &ScalePaths{
			Spec:     []string{"spec", "replicas"},
			Status:   []string{"status", "replicas"},
			Selector: []string{"spec", "selector"},
		}
	}
	return traits
}
