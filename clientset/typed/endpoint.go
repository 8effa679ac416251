package typed

import (
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/rest"
)

// Object is a pointer to a struct that embeds metav1.TypeMeta and
// metav1.ObjectMeta, or an *unstructured.Unstructured.
type Object interface {
	metav1.Object
	GetObjectKind() schema.ObjectKind
}

// Resource says where a kind is served.
type Resource struct {
	// Group is empty for the core group.
	Group   string
	Version string
	Kind    string
	// Plural is the name in the path, such as "pods".
	Plural     string
	Namespaced bool
}

// GroupVersionKind returns the kind of the resource's objects.
func (r Resource) GroupVersionKind() schema.GroupVersionKind {
	return verbs.Resource(r).GroupVersionKind()
}

// GroupResource returns the name that all versions of the resource share.
func (r Resource) GroupResource() schema.GroupResource { return verbs.Resource(r).GroupResource() }

// Endpoint is a resource on one server, in one namespace or all. Each part of
// a client is a conversion of it, as in Getter[*corev1.Pod](endpoint).
type Endpoint struct{ e *verbs.Endpoint }

// Bind returns the endpoint whose objects have the Go type T. It is for
// generated code: programs call [For].
func Bind[T Object](client *rest.Client, r Resource, namespace string) Endpoint {
	return bind(client, r, namespace, reflect.TypeFor[T]())
}

// bind holds the logic, so that each of Bind's many instances is one call.
//
//go:noinline
func bind(client *rest.Client, r Resource, namespace string, t reflect.Type) Endpoint {
	return Endpoint{verbs.New(client, verbs.Resource(r), namespace, codec.TypeOf(t))}
}

// as gives a verb's result its static type back.
func as[T Object](obj codec.Object, err error) (T, error) {
	typed, _ := obj.(T)
	return typed, err
}
