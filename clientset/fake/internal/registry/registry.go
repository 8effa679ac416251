// Package registry gives the in-memory server's verbs their meaning. It sits
// between the HTTP layer and the store, and works on unstructured objects.
package registry

import (
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeskiff/skiff/clientset/fake/internal/kinds"
	"github.com/kubeskiff/skiff/clientset/fake/internal/store"
	"github.com/kubeskiff/skiff/clientset/fake/internal/webhooks"
)

// Object is an API object. One that a Registry returns is shared and must not be changed.
type Object = unstructured.Unstructured

// Resources with rules of their own.
var (
	budgets     = schema.GroupResource{Group: "policy", Resource: "poddisruptionbudgets"}
	definitions = schema.GroupResource{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"}
	deployments = schema.GroupResource{Group: "apps", Resource: "deployments"}
	events      = schema.GroupResource{Resource: "events"}
	namespaces  = schema.GroupResource{Resource: "namespaces"}
	nodes       = schema.GroupResource{Resource: "nodes"}
	pods        = schema.GroupResource{Resource: "pods"}
	secrets     = schema.GroupResource{Resource: "secrets"}
)

// Registry is the state of one server. Its methods are safe for concurrent
// use, and each write to an object is atomic.
//
// One lock guards it all. Every change goes through put, which queues the keys
// that the built-in controllers must look at, and a write runs that queue dry
// before it lets the lock go. The lock is also let go while an admission hook
// runs; a write whose object has changed by then starts again.
type Registry struct {
	mu        sync.Mutex // guards everything below
	kinds     kinds.Set
	hooks     webhooks.Set
	store     *store.Store
	started   uint64              // the revision of a new cluster
	collector *collector          // nil until garbage collection is enabled
	pending   []store.Key         // what the controllers have yet to look at
	queued    sets.Set[store.Key] // the same, to keep each key there once
}

// New returns a registry that holds the namespaces of a new cluster.
func New(served kinds.Set) *Registry {
	r := &Registry{kinds: served, store: store.New(), queued: sets.New[store.Key]()}
	kind := served.ByResource(namespaces.WithVersion("v1"))
	for _, name := range []string{"default", "kube-node-lease", "kube-public", "kube-system"} {
		namespace := kind.Empty()
		namespace.SetName(name)
		stamp(kind, namespace)
		prepareCreate(kind, namespace)
		r.store.Put(store.Key{Resource: namespaces, Name: name}, namespace)
	}
	r.started = r.store.Revision()
	return r
}

// Kinds returns what is served now.
func (r *Registry) Kinds() kinds.Set {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.kinds
}

// Target is what a request addresses.
type Target struct {
	Kind                         *kinds.Kind
	Namespace, Name, Subresource string
}

func (t Target) key() store.Key {
	return store.Key{Resource: t.Kind.Storage(), Namespace: t.Namespace, Name: t.Name}
}

// BodyKind returns the kind that requests to t send and receive.
func (t Target) BodyKind() *kinds.Kind {
	switch t.Subresource {
	case "scale":
		return kinds.Scale
	case "binding":
		return kinds.Binding
	case "eviction":
		return kinds.Eviction
	}
	return t.Kind
}

// Get returns an object, or its Scale.
func (r *Registry) Get(t Target, resourceVersion string) (*Object, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, err := r.reached(resourceVersion); err != nil {
		return nil, err
	}
	obj, err := r.load(t)
	if err != nil {
		return nil, err
	}
	return view(t, obj)
}

// load returns the stored object in the target's version.
func (r *Registry) load(t Target) (*Object, error) {
	obj := r.store.Get(t.key())
	if obj == nil {
		return nil, apierrors.NewNotFound(t.Kind.Resource(), t.Name)
	}
	return r.read(t.Kind, obj)
}

// view returns obj as the target shows it.
func view(t Target, obj *Object) (*Object, error) {
	if t.Subresource == "scale" {
		return scaleOf(t.Kind, obj)
	}
	return obj, nil
}

// put is the one way to the store. It takes obj over; nil removes the key.
func (r *Registry) put(key store.Key, obj *Object) {
	r.notice(r.store.Put(key, obj))
}

// unlock ends a write. It runs the controllers first, so that the next request
// sees all that the write caused.
func (r *Registry) unlock() {
	defer r.mu.Unlock()
	r.settle()
}

// As returns a copy of obj as a Go type.
func As[T any](obj *Object) (*T, error) {
	value := new(T)
	return value, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, value)
}

// Success returns the reply to a request that has no object to show.
func Success(code int, details *metav1.StatusDetails) *Object {
	// A Status always converts.
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusSuccess,
		Code:     int32(code),
		Details:  details,
	})
	return &Object{Object: content}
}

// Failure returns an API error for which apierrors has no constructor.
func Failure(code int, reason metav1.StatusReason, message string) *apierrors.StatusError {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: int32(code), Reason: reason, Message: message}}
}
