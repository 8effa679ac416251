package registry

import (
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/clientset/fake/internal/kinds"
	"github.com/kubeskiff/skiff/clientset/fake/internal/store"
)

// cleanupFinalizer holds a CustomResourceDefinition until its objects are gone.
const cleanupFinalizer = "customresourcecleanup.apiextensions.k8s.io"

// notice queues the objects whose controllers care about a change.
func (r *Registry) notice(change store.Change) {
	switch key := change.Key; {
	case key.Resource == definitions:
		r.serve(change)
		r.enqueue(key)
	case change.New == nil && r.store.Len(key.Resource) == 0:
		r.enqueue(store.Key{Resource: definitions, Name: key.Resource.String()})
	}
	if r.collector == nil {
		return
	}
	if key := change.Key; key.Resource == namespaces && r.terminating(key.Name) && (change.Old == nil || !deleting(change.Old)) {
		r.enqueue(r.store.Keys(schema.GroupResource{}, key.Name)...)
	}
	r.enqueue(r.collector.notice(change)...)
}

func (r *Registry) enqueue(keys ...store.Key) {
	for _, key := range keys {
		if !r.queued.Has(key) {
			r.queued.Insert(key)
			r.pending = append(r.pending, key)
		}
	}
}

// settle runs the controllers until they have nothing left to do.
func (r *Registry) settle() {
	for len(r.pending) > 0 {
		key := r.pending[0]
		r.pending = r.pending[1:]
		r.queued.Delete(key)
		if crd := r.store.Get(key); crd != nil && key.Resource == definitions {
			r.syncDefinition(key, crd)
		}
		if r.collector != nil {
			r.collect(key)
		}
	}
}

// serve makes the served kinds follow a change to a CustomResourceDefinition.
func (r *Registry) serve(change store.Change) {
	var versions []*kinds.Kind
	if change.New != nil {
		if change.Old != nil && reflect.DeepEqual(get(change.Old, "spec"), get(change.New, "spec")) {
			return
		}
		versions, _ = kinds.Defined(change.New) // validate has checked it
	}
	r.kinds = r.kinds.With(schema.ParseGroupResource(change.Key.Name), versions)
	r.store.Wake()
}

// syncDefinition establishes a CustomResourceDefinition, or clears the way for
// one that is being deleted.
func (r *Registry) syncDefinition(key store.Key, crd *Object) {
	if !deleting(crd) {
		r.amend(key, establish)
		return
	}
	resource := schema.ParseGroupResource(key.Name)
	for _, key := range r.store.Keys(resource, "") {
		if !deleting(r.store.Get(key)) {
			r.remove(key, metav1.DeletePropagationBackground)
		}
	}
	if r.store.Len(resource) == 0 {
		r.dropFinalizer(key, cleanupFinalizer)
	}
}

func establish(crd *Object) {
	set(crd, get(crd, "spec", "names"), "status", "acceptedNames")
	stored, _ := get(crd, "status", "storedVersions").([]any)
	for _, version := range items(crd, "spec", "versions") {
		if version["storage"] == true && !slices.Contains(stored, version["name"]) {
			set(crd, append(stored, version["name"]), "status", "storedVersions")
		}
	}
	if len(items(crd, "status", "conditions")) == 0 {
		setCondition(crd, map[string]any{"type": "NamesAccepted", "reason": "NoConflicts"})
		setCondition(crd, map[string]any{"type": "Established", "reason": "InitialNamesAccepted"})
	}
}

// setCondition makes a condition in obj's status true.
func setCondition(obj *Object, condition map[string]any) {
	condition["status"] = string(metav1.ConditionTrue)
	condition["lastTransitionTime"] = time.Now().UTC().Format(time.RFC3339)
	var conditions []any
	for _, other := range items(obj, "status", "conditions") {
		if other["type"] != condition["type"] {
			conditions = append(conditions, other)
		}
	}
	set(obj, append(conditions, condition), "status", "conditions")
}

// finalizeNamespace lets a deleted namespace go.
func (r *Registry) finalizeNamespace(key store.Key) {
	r.amend(key, func(namespace *Object) {
		finalizers, _ := get(namespace, "spec", "finalizers").([]any)
		set(namespace, slices.DeleteFunc(finalizers, func(f any) bool { return f == string(corev1.FinalizerKubernetes) }), "spec", "finalizers")
	})
}

// kindOf returns the kind of a stored object, even one whose version is no longer served.
func (r *Registry) kindOf(key store.Key, obj *Object) *kinds.Kind {
	if kind := r.kinds.ByKind(obj.GroupVersionKind()); kind != nil {
		return kind
	}
	return kinds.Schemaless(obj.GroupVersionKind(), key.Resource.Resource, key.Namespace != "")
}

// remove deletes a stored object on a controller's behalf.
func (r *Registry) remove(key store.Key, policy metav1.DeletionPropagation) {
	t := Target{Kind: r.kindOf(key, r.store.Get(key)), Namespace: key.Namespace, Name: key.Name}
	// With no conversion, this cannot fail.
	_, _ = r.delete(t, metav1.DeleteOptions{PropagationPolicy: &policy})
}

// amend changes a stored object on the server's own behalf.
func (r *Registry) amend(key store.Key, change func(*Object)) {
	old := r.store.Get(key)
	obj := old.DeepCopy()
	change(obj)
	if normal, err := r.kindOf(key, obj).Normalize(obj.Object); err == nil {
		obj = normal
	}
	if released(key, obj) {
		r.put(key, nil)
	} else if !same(old, obj) {
		r.put(key, obj)
	}
}

func (r *Registry) dropFinalizer(key store.Key, name string) {
	r.amend(key, func(obj *Object) {
		live := obj.DeepCopy()
		obj.SetFinalizers(toggle(obj.GetFinalizers(), name, false))
		// A real controller sends a patch, which takes the finalizer from its managers too.
		*obj = *r.track(Write{Target: Target{Kind: r.kindOf(key, obj)}, Manager: "kube-controller-manager"}, live, obj)
	})
}
