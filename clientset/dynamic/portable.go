package dynamic

import (
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

const (
	lastAppliedAnnotation   = "kubectl.kubernetes.io/last-applied-configuration"
	revisionAnnotation      = "deployment.kubernetes.io/revision"
	selectedNodeAnnotation  = "volume.kubernetes.io/selected-node"
	bindCompletedAnnotation = "pv.kubernetes.io/bind-completed"
	templateHashLabel       = "pod-template-hash"
)

// A portable is a copy of an object that is being freed from its cluster.
type portable struct {
	object, metadata, spec map[string]any
	name                   string
	stored                 bool // if not, its author chose all of it
	managed                []metav1.ManagedFieldsEntry
}

// makePortable removes from obj what its server and its controllers filled in, and
// another cluster would refuse, misread or fill in differently.
func makePortable(obj *unstructured.Unstructured) {
	p := portable{
		object: obj.Object, metadata: at[map[string]any](obj.Object, "metadata"), spec: at[map[string]any](obj.Object, "spec"),
		name: obj.GetName(), stored: obj.GetUID() != "", managed: obj.GetManagedFields(),
	}
	remove(p.object, "status")
	remove(p.metadata, "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "managedFields", "ownerReferences", "selfLink")
	p.removeAnnotations(lastAppliedAnnotation)
	if p.stored {
		removeItems(p.metadata, "finalizers", func(name any) bool { return systemFinalizer.MatchString(at[string](name)) })
	}
	if clean := cleaners[kindOf(obj)]; clean != nil {
		clean(p)
	}
}

// systemFinalizer matches the finalizers that Kubernetes adds again where they are due.
var systemFinalizer = regexp.MustCompile(`^(orphan|foregroundDeletion|customresourcecleanup\.apiextensions\.k8s\.io|external-attacher/.*|` +
	`([a-z.-]+\.)?kubernetes\.io/([a-z-]+-protection|pv-controller|job-tracking|load-balancer-cleanup)|` +
	`external-provisioner\.volume\.kubernetes\.io/finalizer|networking\.k8s\.io/service-cidr-finalizer)$`)

// cleaners has the kinds that hold ties outside their status and metadata.
var cleaners = map[string]func(portable){
	"PersistentVolume":      portable.volume,
	"PersistentVolumeClaim": portable.claim,
	"Service":               portable.service,
	"Endpoints":             portable.endpoints,
	"Pod":                   portable.pod,
	"Secret":                portable.secret,
	"ServiceAccount":        portable.serviceAccount,
	"ConfigMap":             portable.configMap,
	"Node":                  portable.node,
	"Event":                 portable.event,
	"Job.batch":             portable.job,
	"Deployment.apps":       func(p portable) { p.removeAnnotations(revisionAnnotation) },
	"DaemonSet.apps":        func(p portable) { p.removeAnnotations("deprecated.daemonset.template.generation") },

	"Event.events.k8s.io":                   portable.event,
	"EndpointSlice.discovery.k8s.io":        portable.endpoints,
	"ClusterRole.rbac.authorization.k8s.io": portable.clusterRole,
	"PodGroup.scheduling.k8s.io":            portable.removePriority,
	"CompositePodGroup.scheduling.k8s.io":   portable.removePriority,
	"HorizontalPodAutoscaler.autoscaling": func(p portable) { // version v1 keeps part of its status here
		p.removeAnnotations("autoscaling.alpha.kubernetes.io/conditions", "autoscaling.alpha.kubernetes.io/current-metrics")
	},
	"Lease.coordination.k8s.io": func(p portable) {
		p.removeFilledIn("holderIdentity", "acquireTime", "renewTime", "leaseTransitions", "preferredHolder")
	},
	"CertificateSigningRequest.certificates.k8s.io": func(p portable) { p.removeFilledIn("username", "uid", "groups", "extra") },
	// As with a volume, the UID of a snapshot that is not there has its data deleted.
	"VolumeSnapshotContent.snapshot.storage.k8s.io": func(p portable) { loosen(p.spec["volumeSnapshotRef"]) },
}

// volume stays reserved for its claim by name. With the old claim's UID it would
// count as released, and its data would be deleted.
func (p portable) volume() {
	loosen(p.spec["claimRef"])
	p.removeAnnotations("pv.kubernetes.io/bound-by-controller", "pv.kubernetes.io/migrated-to")
}

func (p portable) claim() {
	p.removeAnnotations(bindCompletedAnnotation, "pv.kubernetes.io/bound-by-controller", "pv.kubernetes.io/migrated-to", selectedNodeAnnotation,
		"volume.kubernetes.io/storage-provisioner", "volume.beta.kubernetes.io/storage-provisioner", "volume.kubernetes.io/storage-resizer")
	// Without a class it would get the next cluster's default, which its volume lacks.
	hasClass := p.spec["storageClassName"] != nil || at[string](p.metadata, "annotations", "volume.beta.kubernetes.io/storage-class") != ""
	if p.stored && at[string](p.spec, "volumeName") != "" && !hasClass {
		p.spec["storageClassName"] = ""
	}
}

// service keeps the ports and families that somebody chose. No manager owns those
// that the server allocated.
func (p portable) service() {
	if !p.stored {
		return
	}
	if p.spec["clusterIP"] != "None" {
		remove(p.spec, "clusterIP", "clusterIPs")
	}
	chosen := fieldsOf(p.managed...)
	for _, name := range []string{"ipFamilies", "healthCheckNodePort"} {
		if !chosen.Has(fieldpath.MakePathOrDie("spec", name)) {
			delete(p.spec, name)
		}
	}
	for _, item := range at[[]any](p.spec, "ports") {
		port := at[map[string]any](item)
		key := fieldpath.KeyByFields("port", port["port"], "protocol", port["protocol"])
		if !chosen.Has(fieldpath.MakePathOrDie("spec", "ports", key, "nodePort")) {
			delete(port, "nodePort")
		}
	}
}

// endpoints loses the addresses of pods, and keeps those outside the cluster.
func (p portable) endpoints() {
	ofPod := func(address any) bool { return at[string](address, "targetRef", "kind") == "Pod" }
	p.removeAnnotations("endpoints.kubernetes.io/last-change-trigger-time", "endpoints.kubernetes.io/over-capacity")
	removeItems(p.object, "endpoints", ofPod)
	removeItems(p.object, "subsets", func(item any) bool {
		subset := at[map[string]any](item)
		removeItems(subset, "addresses", ofPod)
		removeItems(subset, "notReadyAddresses", ofPod)
		return subset["addresses"] == nil && subset["notReadyAddresses"] == nil
	})
}

var jobUIDLabels = []string{"controller-uid", "batch.kubernetes.io/controller-uid"}

func (p portable) job() {
	if p.stored && !at[bool](p.spec, "manualSelector") {
		remove(p.spec, "selector")
		removeWithin(p.metadata, "labels", jobUIDLabels...)
		removeWithin(at[map[string]any](p.spec, "template", "metadata"), "labels", jobUIDLabels...)
	}
	p.removeAnnotations("batch.kubernetes.io/job-tracking")
}

// generatedToken matches the names of token volumes and Secrets that Kubernetes makes.
var generatedToken = regexp.MustCompile(`(^kube-api-access|-token)-[bcdfghjklmnpqrstvwxz2456789]{5}$`)

func isGeneratedToken(item any) bool { return generatedToken.MatchString(at[string](item, "name")) }

func (p portable) pod() {
	if !p.stored {
		return
	}
	p.removePriority()
	remove(p.spec, "nodeName", "overhead", "ephemeralContainers")
	removeWithin(p.metadata, "labels", append([]string{"topology.kubernetes.io/zone", "topology.kubernetes.io/region"}, jobUIDLabels...)...)

	// Admission mounts the account's token at one path, from a volume that it names at random.
	var injected []string
	for _, container := range slices.Concat(at[[]any](p.spec, "initContainers"), at[[]any](p.spec, "containers")) {
		removeItems(at[map[string]any](container), "volumeMounts", func(mount any) bool {
			isToken := isGeneratedToken(mount) && at[string](mount, "mountPath") == "/var/run/secrets/kubernetes.io/serviceaccount"
			if isToken {
				injected = append(injected, at[string](mount, "name"))
			}
			return isToken
		})
	}
	removeItems(p.spec, "volumes", func(volume any) bool { return slices.Contains(injected, at[string](volume, "name")) })
}

// removePriority removes what admission works out from the class, and refuses if it differs.
func (p portable) removePriority() { p.removeFilledIn("priority", "preemptionPolicy") }

// secret has a token issued anew. The old one is signed for another cluster, and a
// Secret that names another account's UID is deleted.
func (p portable) secret() {
	if p.object["type"] == "kubernetes.io/service-account-token" {
		p.removeAnnotations("kubernetes.io/service-account.uid")
		removeWithin(p.metadata, "labels", "kubernetes.io/legacy-token-last-used", "kubernetes.io/legacy-token-invalid-since")
		removeWithin(p.object, "data", "token", "ca.crt", "namespace")
	}
}

func (p portable) serviceAccount() {
	removeItems(p.object, "secrets", func(ref any) bool {
		loosen(ref)
		return isGeneratedToken(ref) && strings.HasPrefix(at[string](ref, "name"), p.name+"-token-")
	})
}

func (p portable) configMap() {
	if describesCluster(at[string](p.metadata, "namespace"), p.name) {
		remove(p.object, "data")
		p.removeAnnotations("kubernetes.io/description")
	}
}

// describesCluster knows the ConfigMaps that a control plane publishes about itself.
func describesCluster(namespace, name string) bool {
	return name == "kube-root-ca.crt" ||
		namespace == "kube-system" && (name == "extension-apiserver-authentication" || name == "kube-apiserver-legacy-service-account-token-tracking")
}

func (p portable) node() {
	p.removeFilledIn("podCIDR", "podCIDRs", "providerID")
	p.removeAnnotations("node.alpha.kubernetes.io/ttl", "csi.volume.kubernetes.io/nodeid", "alpha.kubernetes.io/provided-node-ip")
	removeItems(p.spec, "taints", func(taint any) bool { return strings.HasPrefix(at[string](taint, "key"), "node.kubernetes.io/") })
}

func (p portable) event() {
	for _, name := range []string{"involvedObject", "regarding", "related"} {
		loosen(p.object[name])
	}
}

func (p portable) clusterRole() {
	if p.object["aggregationRule"] != nil {
		remove(p.object, "rules")
	}
}

func (p portable) removeAnnotations(keys ...string) { removeWithin(p.metadata, "annotations", keys...) }

// removeFilledIn removes fields of the spec, if the object has been stored.
func (p portable) removeFilledIn(names ...string) {
	if p.stored {
		remove(p.spec, names...)
	}
}

// loosen makes a reference go by name alone.
func loosen(reference any) { remove(at[map[string]any](reference), "uid", "resourceVersion") }
