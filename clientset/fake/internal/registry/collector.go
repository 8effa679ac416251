package registry

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeskiff/skiff/clientset/fake/internal/kinds"
	"github.com/kubeskiff/skiff/clientset/fake/internal/store"
)

// collector is the garbage collector's graph of owners and dependents.
type collector struct {
	keys       map[types.UID]store.Key
	dependents map[types.UID]sets.Set[store.Key]
}

// CollectGarbage starts doing the work of a cluster's garbage collector and
// namespace controller, beginning with the objects that exist.
func (r *Registry) CollectGarbage() {
	r.mu.Lock()
	defer r.unlock()
	r.collector = &collector{keys: map[types.UID]store.Key{}, dependents: map[types.UID]sets.Set[store.Key]{}}
	for _, key := range r.store.Keys(func(store.Key) bool { return true }) {
		r.enqueue(r.collector.notice(store.Change{Key: key, New: r.store.Get(key)})...)
	}
}

// notice updates the graph, and returns the objects that the change may affect.
func (c *collector) notice(change store.Change) []store.Key {
	affected := []store.Key{change.Key}
	if old := change.Old; old != nil {
		delete(c.keys, old.GetUID())
		for _, owner := range old.GetOwnerReferences() {
			if c.dependents[owner.UID].Delete(change.Key).Len() == 0 {
				delete(c.dependents, owner.UID)
			}
			affected = append(affected, c.keys[owner.UID])
		}
	}
	if change.New == nil {
		affected = append(affected, store.Key{Resource: namespaces, Name: change.Key.Namespace})
		return append(affected, c.dependentsOf(change.Old)...)
	}
	c.keys[change.New.GetUID()] = change.Key
	for _, owner := range change.New.GetOwnerReferences() {
		if c.dependents[owner.UID] == nil {
			c.dependents[owner.UID] = sets.New[store.Key]()
		}
		c.dependents[owner.UID].Insert(change.Key)
	}
	return affected
}

func (c *collector) dependentsOf(owner *Object) []store.Key {
	return slices.SortedFunc(maps.Keys(c.dependents[owner.GetUID()]), store.Key.Compare)
}

// collect takes the next step that an object's owners or finalizers call for.
func (r *Registry) collect(key store.Key) {
	switch obj := r.store.Get(key); {
	case obj == nil:
	case !deleting(obj):
		r.followOwners(key, obj)
	case slices.Contains(obj.GetFinalizers(), metav1.FinalizerOrphanDependents):
		for _, dependent := range r.collector.dependentsOf(obj) {
			r.disown(dependent, func(owner metav1.OwnerReference) bool { return owner.UID == obj.GetUID() })
		}
		r.dropFinalizer(key, metav1.FinalizerOrphanDependents)
	case awaitsDependents(obj):
		if r.removeDependents(obj) {
			r.dropFinalizer(key, metav1.FinalizerDeleteDependents)
		}
	case key.Resource == namespaces:
		r.emptyNamespace(key)
	}
}

func awaitsDependents(obj *Object) bool {
	return deleting(obj) && slices.Contains(obj.GetFinalizers(), metav1.FinalizerDeleteDependents)
}

// followOwners deletes an object that has lost all its owners, and otherwise
// makes it forget those that it has lost.
func (r *Registry) followOwners(key store.Key, obj *Object) {
	owners := obj.GetOwnerReferences()
	lost, policy := sets.New[types.UID](), metav1.DeletePropagationBackground
	for _, reference := range owners {
		ownerKey, exists := r.collector.keys[reference.UID]
		switch {
		case !exists || ownerKey.Namespace != "" && ownerKey.Namespace != key.Namespace:
			if r.canLookUp(key, reference) {
				lost.Insert(reference.UID)
			}
		case awaitsDependents(r.store.Get(ownerKey)):
			lost.Insert(reference.UID)
			if len(r.collector.dependents[obj.GetUID()]) > 0 {
				policy = metav1.DeletePropagationForeground
			}
		}
	}
	switch {
	case len(lost) == 0:
	case slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool { return !lost.Has(owner.UID) }):
		r.disown(key, func(owner metav1.OwnerReference) bool { return lost.Has(owner.UID) })
	default:
		if policy == metav1.DeletePropagationForeground {
			r.breakCycle(key, obj)
		}
		r.remove(key, policy)
	}
}

// breakCycle keeps an object from blocking its owners if one of its own
// dependents is already waiting, since they might then wait for each other.
func (r *Registry) breakCycle(key store.Key, obj *Object) {
	if !slices.ContainsFunc(r.collector.dependentsOf(obj), func(k store.Key) bool { return awaitsDependents(r.store.Get(k)) }) {
		return
	}
	r.amend(key, func(obj *Object) {
		for _, owner := range items(obj, "metadata", "ownerReferences") {
			owner["blockOwnerDeletion"] = false
		}
	})
}

// canLookUp reports whether a real collector could tell that an owner is gone.
func (r *Registry) canLookUp(dependent store.Key, owner metav1.OwnerReference) bool {
	groupKind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
	kind := r.kinds.Find(func(k *kinds.Kind) bool { return k.GroupKind() == groupKind })
	return kind != nil && (!kind.Namespaced || dependent.Namespace != "")
}

// removeDependents deletes an owner's dependents, and reports whether none
// that blocks its deletion is left.
func (r *Registry) removeDependents(owner *Object) bool {
	blocks := func(reference metav1.OwnerReference) bool {
		return reference.UID == owner.GetUID() && reference.BlockOwnerDeletion != nil && *reference.BlockOwnerDeletion
	}
	free := true
	for _, key := range r.collector.dependentsOf(owner) {
		if dependent := r.store.Get(key); !deleting(dependent) {
			r.followOwners(key, dependent)
		}
		if dependent := r.store.Get(key); dependent != nil && slices.ContainsFunc(dependent.GetOwnerReferences(), blocks) {
			free = false
		}
	}
	return free
}

func (r *Registry) disown(key store.Key, match func(metav1.OwnerReference) bool) {
	r.amend(key, func(obj *Object) { obj.SetOwnerReferences(slices.DeleteFunc(obj.GetOwnerReferences(), match)) })
}
