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

// collector is the garbage collector's graph of owners and dependents. An owner's
// dependents are visited when it goes or starts to wait for them. After that each
// visits only itself, and the owner needs only a count of those that block it.
type collector struct {
	keys       map[types.UID]store.Key
	dependents map[types.UID]sets.Set[store.Key]
	blockers   map[types.UID]int
}

// CollectGarbage starts doing the work of a cluster's garbage collector and
// namespace controller, beginning with the objects that exist.
func (r *Registry) CollectGarbage() {
	r.mu.Lock()
	defer r.unlock()
	r.collector = &collector{keys: map[types.UID]store.Key{}, dependents: map[types.UID]sets.Set[store.Key]{}, blockers: map[types.UID]int{}}
	for _, key := range r.store.Keys(schema.GroupResource{}, "") {
		r.enqueue(r.collector.notice(store.Change{Key: key, New: r.store.Get(key)})...)
	}
}

// notice updates the graph, and returns the objects that the change may affect.
func (c *collector) notice(change store.Change) []store.Key {
	var affected []store.Key
	if change.New != nil && change.Old != nil && awaitsDependents(change.New) && !awaitsDependents(change.Old) {
		affected = c.dependentsOf(change.New)
	}
	affected = append(affected, change.Key)
	if old := change.Old; old != nil {
		delete(c.keys, old.GetUID())
		for _, owner := range old.GetOwnerReferences() {
			if c.dependents[owner.UID].Delete(change.Key).Len() == 0 {
				delete(c.dependents, owner.UID)
			}
			c.countBlocker(owner, -1)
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
		c.countBlocker(owner, +1)
	}
	return affected
}

func (c *collector) countBlocker(owner metav1.OwnerReference, change int) {
	if owner.BlockOwnerDeletion != nil && *owner.BlockOwnerDeletion {
		c.blockers[owner.UID] += change
	}
	if c.blockers[owner.UID] == 0 {
		delete(c.blockers, owner.UID)
	}
}

func (c *collector) dependentsOf(owner *Object) []store.Key {
	return slices.SortedFunc(maps.Keys(c.dependents[owner.GetUID()]), store.Key.Compare)
}

// collect takes the next step that an object's owners or finalizers call for.
func (r *Registry) collect(key store.Key) {
	switch obj := r.store.Get(key); {
	case obj == nil:
	case !deleting(obj) && r.terminating(key.Namespace):
		r.remove(key, metav1.DeletePropagationBackground)
	case !deleting(obj):
		r.followOwners(key, obj)
	case slices.Contains(obj.GetFinalizers(), metav1.FinalizerOrphanDependents):
		for _, dependent := range r.collector.dependentsOf(obj) {
			r.disown(dependent, func(owner metav1.OwnerReference) bool { return owner.UID == obj.GetUID() })
		}
		r.dropFinalizer(key, metav1.FinalizerOrphanDependents)
	case awaitsDependents(obj):
		if r.collector.blockers[obj.GetUID()] == 0 {
			r.dropFinalizer(key, metav1.FinalizerDeleteDependents)
		}
	case key.Resource == namespaces && r.store.Empty(key.Name):
		r.finalizeNamespace(key)
	}
}

func (r *Registry) terminating(name string) bool {
	namespace := r.store.Get(store.Key{Resource: namespaces, Name: name})
	return namespace != nil && deleting(namespace)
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

func (r *Registry) disown(key store.Key, match func(metav1.OwnerReference) bool) {
	r.amend(key, func(obj *Object) { obj.SetOwnerReferences(slices.DeleteFunc(obj.GetOwnerReferences(), match)) })
}
