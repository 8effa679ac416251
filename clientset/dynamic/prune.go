package dynamic

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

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
	staying map[identity]bool
	current map[types.UID]bool // of the manifests' objects, as one may be served as two kinds
}

// prune follows an apply that has succeeded, and returns a result for each member that has left.
func (a *applier) prune(ctx context.Context, applied []Result) ([]Result, error) {
	p := pruner{a, map[identity]bool{a.set.parent: true}, map[types.UID]bool{}}
	for _, r := range applied {
		p.staying[identityOf(r.Manifest.Object)] = true
		if r.Live != nil {
			p.current[r.Live.GetUID()] = true
		}
	}
	departed := p.departed()
	if len(departed) == 0 {
		return nil, nil
	}
	a.discovery.Invalidate() // a version that is no longer served must not pass for an absent object
	resolve := a.resolverFor(nil)
	for i := range departed {
		r := &departed[i]
		kind := identityOf(r.Manifest.Object).kind
		r.Resource, r.Err = resolve(ctx, kind.WithVersion(""))
		if r.Err == nil {
			r.Manifest.Object.SetGroupVersionKind(r.Resource.GroupVersionKind())
		}
	}
	for _, stage := range slices.Backward(inStages(departed)) {
		err := a.workers.run(ctx, stage, func(r *Result) error {
			return retry(ctx, func() error { return p.remove(ctx, r) }, apierrors.IsConflict)
		})
		if err != nil {
			return departed, err
		}
		for _, r := range stage {
			if id := identityOf(r.Manifest.Object); r.Outcome == Kept && p.wasApplied(r.Live) && !p.current[r.Live.GetUID()] {
				p.staying[id], a.set.members[id] = true, r.Live.GetUID()
			} else {
				delete(a.set.members, id)
			}
		}
	}
	return departed, a.saveSet(ctx)
}

func (p pruner) departed() (results []Result) {
	for _, id := range slices.SortedFunc(maps.Keys(p.set.members), func(a, b identity) int { return strings.Compare(a.String(), b.String()) }) {
		if !p.staying[id] {
			results = append(results, Result{Manifest: Manifest{Object: id.stub("v1")}, Outcome: Skipped, dryRun: p.opts.DryRun})
		}
	}
	return results
}

// remove takes a result whose Err is that of looking up its kind.
func (p pruner) remove(ctx context.Context, r *Result) error {
	switch {
	case errors.Is(r.Err, rest.ErrNotServed): // it has gone with its CRD
		r.Outcome = Absent
		return nil
	case r.Err != nil:
		return fmt.Errorf("prune %s: %w", r.Manifest, r.Err)
	}
	return p.deleteIf(ctx, r, DeleteOptions{DryRun: p.opts.DryRun, Wait: p.opts.Prune.Wait}, p.reasonToKeep)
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
	if p.current[obj.GetUID()] {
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
		defined := schema.GroupKind{Group: at[string](obj.Object, "spec", "group"), Kind: at[string](obj.Object, "spec", "names", "kind")}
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
