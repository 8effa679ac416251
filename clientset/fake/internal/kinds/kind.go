// Package kinds describes what the in-memory server serves: each kind's names,
// its schema, and the few ways in which its storage differs from the others'.
package kinds

import (
	"cmp"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/kubeskiff/skiff/clientset/fake/internal/catalog"
	"github.com/kubeskiff/skiff/clientset/fake/internal/openapi"
)

// Kind is one version of one resource. It does not change once it is in a Set.
type Kind struct {
	schema.GroupVersionKind
	Plural, Singular, ListKind string
	ShortNames, Categories     []string
	Namespaced                 bool
	Verbs                      []string
	Subresources               []catalog.Subresource
	Traits

	// New returns the kind's Go type. It is nil for a custom kind.
	New func() runtime.Object

	schema   *spec.Schema     // of a custom kind
	relabels bool             // its versions differ only in apiVersion
	versions map[string]*Kind // all that its CRD has, served or not
	storage  string           // the version that its CRD stores

	once     sync.Once
	types    managedfields.TypeConverter
	typesErr error
}

// Custom reports whether the kind behaves as a custom resource.
func (k *Kind) Custom() bool { return k.New == nil }

// Resource returns the kind's group and plural.
func (k *Kind) Resource() schema.GroupResource {
	return schema.GroupResource{Group: k.Group, Resource: k.Plural}
}

// Storage returns the resource under which the kind's objects are kept. Kinds
// that moved between groups share one.
func (k *Kind) Storage() schema.GroupResource {
	if group, ok := movedTo[k.Resource().String()]; ok {
		return schema.GroupResource{Group: group, Resource: k.Plural}
	}
	return k.Resource()
}

// Sibling returns another version of the kind's CRD, or else the kind itself.
func (k *Kind) Sibling(version string) *Kind { return cmp.Or(k.versions[version], k) }

// StorageVersion returns the version in which writes to the kind are stored.
func (k *Kind) StorageVersion() *Kind { return k.Sibling(k.storage) }

// Has reports whether the kind has a subresource.
func (k *Kind) Has(subresource string) bool { return k.VerbsOf(subresource) != nil }

// VerbsOf returns the verbs of a subresource, or of the resource itself for "".
func (k *Kind) VerbsOf(subresource string) []string {
	if subresource == "" {
		return k.Verbs
	}
	for _, s := range k.Subresources {
		if s.Name == subresource {
			return s.Verbs
		}
	}
	return nil
}

// Schemas returns the kind's OpenAPI schemas, or nil if they are not known.
func (k *Kind) Schemas() (openapi.Schemas, error) {
	if k.Custom() {
		return openapi.Custom(k.GroupVersionKind, *k.schema)
	}
	return openapi.Builtin(k.GroupVersionKind), nil
}

// Types returns the kind's merge rules, or an error if they are not known.
func (k *Kind) Types() (managedfields.TypeConverter, error) {
	k.once.Do(func() {
		switch schemas, err := k.Schemas(); {
		case err != nil:
			k.typesErr = err
		case schemas == nil:
			k.typesErr = Unsupported("has no schema with which to apply %s in %s", k.Kind, k.GroupVersion())
		default:
			k.types, k.typesErr = schemas.TypeConverter()
		}
	})
	return k.types, k.typesErr
}

// Unsupported returns the error for a request that only a real server can
// answer. The text continues "the in-memory server". It is a 400, which no
// client retries or takes for a missing object.
func Unsupported(format string, args ...any) error {
	return apierrors.NewBadRequest("the in-memory server " + fmt.Sprintf(format, args...) +
		"; use the real one that package testcluster starts")
}
