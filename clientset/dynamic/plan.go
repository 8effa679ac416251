package dynamic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/rest"
)

var (
	crdResource = typed.Resource{
		Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition", Plural: "customresourcedefinitions",
	}
	crdKind       = crdResource.GroupVersionKind().GroupKind()
	namespaceKind = schema.GroupKind{Kind: "Namespace"}
)

// identity says which object a manifest is about, in any version.
type identity struct {
	kind            schema.GroupKind
	namespace, name string
}

func identityOf(obj *unstructured.Unstructured) identity {
	return identity{obj.GroupVersionKind().GroupKind(), obj.GetNamespace(), obj.GetName()}
}

// String is the member's key in a set's parent, such as "Deployment.apps/shop/web".
func (id identity) String() string { return id.kind.String() + "/" + id.namespace + "/" + id.name }

// stub returns an object that has nothing but this identity.
func (id identity) stub(version string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(id.kind.WithVersion(version))
	obj.SetNamespace(id.namespace)
	obj.SetName(id.name)
	return obj
}

// plan returns a Skipped result for each distinct object, in its namespace, or
// all that is wrong with the manifests. It writes nothing. Vet may accept that
// the server has no version of a kind, and the Resource then stays empty.
func (c *Client) plan(ctx context.Context, manifests []Manifest, namespace string, vet func(m Manifest, unserved error) error) ([]Result, error) {
	var (
		results []Result
		faults  []error
		first   = map[identity]Manifest{}
		resolve = c.resolverFor(manifests)
	)
	for _, m := range manifests {
		if err := checkAddress(m.Object); err != nil {
			faults = append(faults, m.blame(err))
			continue
		}
		resource, err := resolve(ctx, m.Object.GroupVersionKind())
		if err != nil && !errors.Is(err, rest.ErrNotServed) {
			return nil, m.blame(err)
		}
		if err == nil {
			m.Object = placed(m.Object, resource, namespace)
		}
		twin, repeated := first[identityOf(m.Object)]
		if err == nil || !servedOtherwise(ctx, resolve, m) {
			err = vet(m, err)
		}
		switch {
		case err != nil:
			faults = append(faults, m.blame(err))
		case !repeated:
			first[identityOf(m.Object)] = m
			results = append(results, Result{Manifest: m, Resource: resource, Outcome: Skipped})
		case !reflect.DeepEqual(twin.Object, m.Object):
			faults = append(faults, m.blame(fmt.Errorf("%s has other content in %s; keep one of the two", m, cmp.Or(twin.Source, "an earlier manifest"))))
		}
	}
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	return results, nil
}

// servedOtherwise reports whether the server may have a manifest's kind in
// another version.
func servedOtherwise(ctx context.Context, resolve resolver, m Manifest) bool {
	_, err := resolve(ctx, identityOf(m.Object).kind.WithVersion(""))
	return !errors.Is(err, rest.ErrNotServed)
}

func checkAddress(obj *unstructured.Unstructured) error {
	if err := checkKind(obj); err != nil {
		return err
	}
	if obj.GetName() == "" {
		return fmt.Errorf("the %s has no metadata.name", obj.GetKind())
	}
	for _, segment := range []string{obj.GetName(), obj.GetNamespace()} {
		if faults := content.IsPathSegmentName(segment); len(faults) > 0 {
			return fmt.Errorf("the name %q %s", segment, faults[0])
		}
	}
	return nil
}

// placed returns obj, or a shallow copy that is in the right namespace or in none.
func placed(obj *unstructured.Unstructured, resource typed.Resource, fallback string) *unstructured.Unstructured {
	var namespace string
	if resource.Namespaced {
		namespace = cmp.Or(obj.GetNamespace(), fallback, "default")
	}
	if namespace != obj.GetNamespace() {
		obj = withOwnMetadata(obj)
		obj.SetNamespace(namespace)
	}
	return obj
}

// withOwnMetadata returns a copy whose top level and metadata may be changed.
func withOwnMetadata(obj *unstructured.Unstructured) *unstructured.Unstructured {
	clone := maps.Clone(obj.Object)
	if metadata, ok := clone["metadata"].(map[string]any); ok {
		clone["metadata"] = maps.Clone(metadata)
	}
	return &unstructured.Unstructured{Object: clone}
}

type resolver func(context.Context, schema.GroupVersionKind) (typed.Resource, error)

// resolverFor maps a kind by the CRDs among the manifests, or else asks the server
// once: a miss is slow, as it waits for fresh discovery.
func (c *Client) resolverFor(manifests []Manifest) resolver {
	type answer struct {
		resource typed.Resource
		err      error
	}
	answers := map[schema.GroupVersionKind]answer{}
	for _, m := range manifests {
		if m.Object != nil && identityOf(m.Object).kind == crdKind {
			for _, r := range definedBy(m.Object) {
				answers[r.GroupVersionKind()] = answer{resource: r}
			}
		}
	}
	return func(ctx context.Context, kind schema.GroupVersionKind) (typed.Resource, error) {
		a, known := answers[kind]
		if !known {
			a.resource, a.err = c.discovery.ResourceForKind(ctx, kind)
			answers[kind] = a
		}
		return a.resource, a.err
	}
}

// definedBy returns the resources that a CRD has the server serve.
func definedBy(crd *unstructured.Unstructured) (resources []typed.Resource) {
	spec := at[map[string]any](crd.Object, "spec")
	for _, version := range at[[]any](spec, "versions") {
		if at[bool](version, "served") {
			resources = append(resources, typed.Resource{
				Group: at[string](spec, "group"), Version: at[string](version, "name"),
				Kind: at[string](spec, "names", "kind"), Plural: at[string](spec, "names", "plural"),
				Namespaced: at[string](spec, "scope") == "Namespaced",
			})
		}
	}
	return resources
}
