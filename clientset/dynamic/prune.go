package dynamic

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/rest"
)

// PruneOptions make [Client.Apply] delete, last, the objects that an earlier call
// applied to the same set and that are no longer among the manifests.
type PruneOptions struct {
	// Set names the set, and turns pruning on. The set is recorded in a Secret of
	// that name in [ApplyOptions.Namespace], or in a ConfigMap for "configmaps/NAME".
	Set string

	// These kinds take other objects or data with them, so they are kept unless
	// they are named here. Volumes covers PersistentVolumes and their claims.
	Namespaces, CRDs, Volumes bool

	// Wait is as in [DeleteOptions].
	Wait bool
}

// A pruner deletes the members that have left a set. Its fields change only between stages.
type pruner struct {
	*applier
	staying     map[identity]bool  // the parent, the manifests' objects, and what has been kept
	appliedUIDs map[types.UID]bool // of the manifests' objects, as one may be served as two kinds
	unresolved  map[schema.GroupKind]error
	unserved    map[schema.GroupKind]bool // their CRD keeps their objects, but serves no version
}

// prune follows an apply that has succeeded, and returns a result for each member that has left.
func (a *applier) prune(ctx context.Context, applied []Result) ([]Result, error) {
	p := pruner{
		applier: a, staying: map[identity]bool{a.set.parent: true},
		appliedUIDs: map[types.UID]bool{}, unresolved: map[schema.GroupKind]error{}, unserved: map[schema.GroupKind]bool{},
	}
	for _, r := range applied {
		p.staying[identityOf(r.Manifest.Object)] = true
		if r.Live != nil {
			p.appliedUIDs[r.Live.GetUID()] = true
		}
	}
	departed := p.departed()
	if len(departed) == 0 {
		return nil, nil
	}
	p.resolve(ctx, departed)
	for _, stage := range slices.Backward(inStages(departed)) {
		if err := a.workers.run(ctx, stage, func(r *Result) error { return p.remove(ctx, r) }); err != nil {
			return departed, err
		}
		for _, r := range stage {
			p.record(r)
		}
		// A stage can last long, and this write fails if another run has started meanwhile.
		if err := a.saveSet(ctx); err != nil {
			return departed, err
		}
	}
	return departed, nil
}

func (p pruner) departed() (results []Result) {
	for _, id := range slices.SortedFunc(maps.Keys(p.set.members), func(a, b identity) int { return strings.Compare(a.String(), b.String()) }) {
		if !p.staying[id] {
			results = append(results, Result{Manifest: Manifest{Object: id.stub("v1")}, Outcome: Skipped, dryRun: p.opts.DryRun})
		}
	}
	return results
}

// resolve gives each result its resource. One whose kind has gone with its CRD gets none.
func (p pruner) resolve(ctx context.Context, departed []Result) {
	p.discovery.Invalidate() // a version that is no longer served must not pass for an absent object
	resourceFor := p.resolverFor(nil)
	defined := sync.OnceValues(func() (map[schema.GroupKind]bool, error) { return p.definedKinds(ctx) })
	for i := range departed {
		r := &departed[i]
		kind := identityOf(r.Manifest.Object).kind
		switch resource, err := resourceFor(ctx, kind.WithVersion("")); {
		case err == nil:
			r.Resource = resource
			r.Manifest.Object.SetGroupVersionKind(resource.GroupVersionKind())
		case meta.IsNoMatchError(err):
			kinds, err := defined()
			p.unserved[kind], p.unresolved[kind] = kinds[kind], err
		default:
			p.unresolved[kind] = err
		}
	}
}

// definedKinds returns the kinds that have a CRD, or none if the client may not know.
func (p pruner) definedKinds(ctx context.Context) (map[schema.GroupKind]bool, error) {
	kinds := map[schema.GroupKind]bool{}
	for crd, err := range p.Resource(crdResource).All(ctx, rest.ListOptions{}) {
		if failure.Forbidden(err) || meta.IsNoMatchError(err) {
			break
		}
		if err != nil {
			return nil, err
		}
		kinds[kindDefinedBy(crd)] = true
	}
	return kinds, nil
}

func kindDefinedBy(crd *unstructured.Unstructured) schema.GroupKind {
	return schema.GroupKind{Group: at[string](crd.Object, "spec", "group"), Kind: at[string](crd.Object, "spec", "names", "kind")}
}

func (p pruner) remove(ctx context.Context, r *Result) error {
	switch kind := identityOf(r.Manifest.Object).kind; {
	case p.unresolved[kind] != nil:
		return fmt.Errorf("prune %s: %w", r.Manifest, p.unresolved[kind])
	case p.unserved[kind]:
		r.Outcome, r.Note = Kept, "its CRD serves no version"
		return nil
	}
	opts := DeleteOptions{DryRun: p.opts.DryRun, Wait: p.opts.Prune.Wait}
	return retry(ctx, func() error { return p.deleteIf(ctx, r, opts, p.reasonToKeep) }, apierrors.IsConflict)
}

// record updates the set with what became of a member that has left it.
func (p pruner) record(r *Result) {
	id := identityOf(r.Manifest.Object)
	switch {
	case p.unserved[id.kind]: // a later run tries again
	case r.Outcome != Kept || p.appliedUIDs[r.Live.GetUID()]:
		delete(p.set.members, id)
	case p.wasApplied(r.Live):
		p.staying[id], p.set.members[id] = true, r.Live.GetUID()
	case p.isLeaving(namespaceOf(r)) || p.isLeaving(crdOf(r)):
		p.staying[id] = true // it is no longer the set's, but must not go with either, in this run or a later one
	default:
		delete(p.set.members, id)
	}
}

func (p pruner) isLeaving(id identity) bool {
	_, isMember := p.set.members[id]
	return isMember && !p.staying[id]
}

// wasApplied reports whether the set applied this very object, and still has it.
func (p pruner) wasApplied(obj *unstructured.Unstructured) bool {
	if obj.GetLabels()[partOfLabel] != p.set.id {
		return false
	}
	if uid := p.set.members[identityOf(obj)]; uid != "" {
		return uid == obj.GetUID()
	}
	// A run was cut off before it recorded the UID. If it did apply the object, it owns the label.
	return slices.ContainsFunc(obj.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
		return isApplyBy(p.opts.FieldManager, e) && fieldsOf(e).Has(fieldpath.MakePathOrDie("metadata", "labels", partOfLabel))
	})
}

// reasonToKeep returns "" for an object that may be deleted.
func (p pruner) reasonToKeep(obj *unstructured.Unstructured) string {
	if !p.wasApplied(obj) {
		return "it was replaced, or taken out of the set"
	}
	if p.appliedUIDs[obj.GetUID()] {
		return "it is among the manifests as another kind"
	}
	if owner := metav1.GetControllerOfNoCopy(obj); owner != nil {
		return fmt.Sprintf("%s %s controls it", owner.Kind, owner.Name)
	}
	switch kindOf(obj) {
	case "PersistentVolume", "PersistentVolumeClaim":
		if !p.opts.Prune.Volumes {
			return "pruning volumes and claims is opt-in"
		}
	case namespaceKind.String():
		if !p.opts.Prune.Namespaces {
			return "pruning namespaces is opt-in"
		}
		return p.stillNeeded(func(id identity) bool { return id.namespace == obj.GetName() })
	case crdKind.String():
		if !p.opts.Prune.CRDs {
			return "pruning CRDs is opt-in"
		}
		defined := kindDefinedBy(obj)
		return p.stillNeeded(func(id identity) bool { return id.kind == defined })
	}
	return ""
}

// stillNeeded names an object that stays, and would go with a namespace or a CRD.
func (p pruner) stillNeeded(by func(identity) bool) string {
	var names []string
	for id := range p.staying {
		if by(id) {
			names = append(names, Manifest{Object: id.stub("v1")}.String())
		}
	}
	if len(names) == 0 {
		return ""
	}
	return slices.Min(names) + " would go with it"
}
