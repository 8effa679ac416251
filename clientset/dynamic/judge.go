package dynamic

import (
	"context"
	"reflect"
	"regexp"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/transport/backoff"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/internal/verbs/apigroup"
	"github.com/kubeskiff/skiff/rest"
)

var (
	replicaSetResource   = typed.Resource{Group: "apps", Version: "v1", Kind: "ReplicaSet", Plural: "replicasets", Namespaced: true}
	storageClassResource = typed.Resource{Group: "storage.k8s.io", Version: "v1", Kind: "StorageClass", Plural: "storageclasses"}
)

// A judge adds to [ReadinessOf] what only other objects can tell: a kind's CRD, a
// claim's class and a Deployment's ReplicaSet. It is safe for concurrent use.
type judge struct {
	client *Client
	rules  map[schema.GroupKind]Rule
	looked sync.Map // from an identity to a function that reads that object once
}

// lookUp reads a related object, and tries again until the answer is final.
func (j *judge) lookUp(ctx context.Context, r typed.Resource, namespace, name string) (*unstructured.Unstructured, error) {
	read, _ := j.looked.LoadOrStore(identity{r.GroupVersionKind().GroupKind(), namespace, name}, sync.OnceValues(func() (*unstructured.Unstructured, error) {
		for pause := (backoff.Backoff{First: 100 * time.Millisecond, Max: 5 * time.Second}); ; {
			obj, err := j.client.Resource(r).Namespace(namespace).Get(ctx, name, rest.GetOptions{})
			if err == nil || failure.Permanent(err) || pause.Wait(ctx) != nil {
				return obj, err
			}
		}
	}))
	return read.(func() (*unstructured.Unstructured, error))()
}

func (j *judge) readiness(ctx context.Context, obj *unstructured.Unstructured, r typed.Resource) (Readiness, error) {
	if rule := j.rules[identityOf(obj).kind]; rule != nil {
		return rule(obj), nil
	}
	switch state, s := ReadinessOf(obj), subjectOf(obj); {
	case s.kind == "PersistentVolumeClaim" && s.phase() == "Pending" && obj.GetDeletionTimestamp() == nil:
		return j.pendingClaim(ctx, s, state)
	case !apigroup.BuiltIn(r.Group) && state.Ready && (state.NotJudged || len(s.status) == 0) && len(conditionsOf(s.status)) == 0:
		return j.silentObject(ctx, obj, r, state)
	default:
		return state, nil
	}
}

// pendingClaim does not wait for a claim that is itself waiting for a pod.
func (j *judge) pendingClaim(ctx context.Context, s subject, state Readiness) (Readiness, error) {
	name := at[string](s.spec, "storageClassName")
	if name == "" || at[string](s.spec, "volumeName") != "" || at[string](s.metadata, "annotations", selectedNodeAnnotation) != "" {
		return state, nil
	}
	switch class, err := j.lookUp(ctx, storageClassResource, "", name); {
	case apierrors.IsNotFound(err): // a volume that was made by hand may have the name
		return state, nil
	case failure.Permanent(err):
		return notJudged("it is not bound, and its class, which may wait for a pod, cannot be read"), nil
	case err != nil:
		return state, err
	case at[string](class.Object, "volumeBindingMode") == "WaitForFirstConsumer":
		return notJudged("it is bound only when a pod uses it"), nil
	}
	return state, nil
}

// silentObject asks the CRD whether an object that says nothing readable is going to.
func (j *judge) silentObject(ctx context.Context, obj *unstructured.Unstructured, r typed.Resource, state Readiness) (Readiness, error) {
	if writesNoStatus(obj) {
		return notJudged("its kind has no controller that writes a status"), nil
	}
	crd, err := j.lookUp(ctx, crdResource, "", r.GroupResource().String())
	switch {
	case apierrors.IsNotFound(err): // an aggregated server has the kind
		return state, nil
	case failure.Permanent(err):
		return notJudged("it has no status that a rule can read, and its CRD cannot be read"), nil
	case err != nil:
		return state, err
	}
	declared, freeForm := statusFields(crd, r.Version)
	switch empty := len(subjectOf(obj).status) == 0; {
	case empty && (freeForm || declared["conditions"] != nil || declared["phase"] != nil):
		return waiting("its controller has not written a status"), nil
	case declared["conditions"] != nil:
		return waiting("its controller has not written any conditions"), nil
	case len(declared) > 0:
		return notJudged("no rule can read its status"), nil
	}
	return state, nil
}

// statusFields returns the fields that a CRD declares in a status, or reports that
// its status subresource may hold anything.
func statusFields(crd *unstructured.Unstructured, version string) (declared map[string]any, freeForm bool) {
	for _, v := range at[[]any](crd.Object, "spec", "versions") {
		if at[string](v, "name") != version {
			continue
		}
		status := at[map[string]any](v, "schema", "openAPIV3Schema", "properties", "status")
		declared = at[map[string]any](status, "properties")
		if status == nil {
			status = at[map[string]any](v, "schema", "openAPIV3Schema")
		}
		open := at[bool](status, "x-kubernetes-preserve-unknown-fields") || at[bool](crd.Object, "spec", "preserveUnknownFields")
		return declared, declared == nil && open && at[any](v, "subresources", "status") != nil
	}
	return nil, false
}

// minPatience is how long a controller gets to withdraw a failure after a change.
const minPatience = 30 * time.Second

// patienceWith returns zero if an object's failure is about its present spec, and
// otherwise how long to wait for it to be withdrawn. Before may be nil.
func (j *judge) patienceWith(ctx context.Context, obj, before *unstructured.Unstructured) time.Duration {
	if j.rules[identityOf(obj).kind] != nil {
		return 0
	}
	s := subjectOf(obj)
	leftOver := before != nil && before.GetUID() == obj.GetUID() && before.GetGeneration() < s.generation && ReadinessOf(before) == ReadinessOf(obj)
	switch {
	case s.missedDeadline() && !s.heldByPause():
		if other, known := j.blamesOtherTemplate(ctx, s); known && other || !known && leftOver {
			deadline, _ := integer(s.spec["progressDeadlineSeconds"])
			return max(time.Duration(deadline)*time.Second, minPatience)
		}
	case leftOver && (s.kind == crdKind.String() || !apigroup.BuiltIn(obj.GroupVersionKind().Group)):
		return minPatience
	}
	return 0
}

var timedOutReplicaSet = regexp.MustCompile(`^ReplicaSet "([a-z0-9.-]+)" has timed out`)

// blamesOtherTemplate reports whether a Deployment's missed deadline is that of a
// ReplicaSet which it has left. After a rollback the controller takes the new
// generation as observed, but keeps the condition until a pod comes or goes.
func (j *judge) blamesOtherTemplate(ctx context.Context, s subject) (other, known bool) {
	match := timedOutReplicaSet.FindStringSubmatch(at[string](s.condition("Progressing")["message"]))
	if match == nil {
		return false, false
	}
	set, err := j.lookUp(ctx, replicaSetResource, at[string](s.metadata, "namespace"), match[1])
	if err != nil {
		return false, false
	}
	template := func(spec map[string]any) map[string]any {
		own := (&unstructured.Unstructured{Object: at[map[string]any](spec, "template")}).DeepCopy().Object
		removeWithin(at[map[string]any](own, "metadata"), "labels", templateHashLabel)
		return own
	}
	return !reflect.DeepEqual(template(s.spec), template(subjectOf(set).spec)), true
}
