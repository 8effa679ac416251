package kinds

import (
	"cmp"
	"encoding/json"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/kubeskiff/skiff/clientset/fake/internal/catalog"
	"github.com/kubeskiff/skiff/clientset/fake/internal/openapi"
)

// Schemaless returns a custom kind with the status subresource, whose objects
// may hold any field.
func Schemaless(gvk schema.GroupVersionKind, plural string, namespaced bool) *Kind {
	anything := new(spec.Schema).Typed("object", "")
	anything.AddExtension(openapi.PreserveUnknown, true)
	return &Kind{
		GroupVersionKind: gvk,
		Plural:           plural,
		Singular:         strings.ToLower(gvk.Kind),
		ListKind:         gvk.Kind + "List",
		Namespaced:       namespaced,
		Verbs:            []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"},
		Subresources:     []catalog.Subresource{editable("status")},
		Traits:           Traits{Generation: true, NeedsVersion: true, StatusOnly: true},
		schema:           anything,
		relabels:         true,
	}
}

func editable(name string) catalog.Subresource {
	return catalog.Subresource{Name: name, Verbs: []string{"get", "patch", "update"}}
}

// definition is the part of a CustomResourceDefinition's spec that shapes its API.
type definition struct {
	Group, Scope string
	Names        struct {
		Plural, Singular, Kind, ListKind string
		ShortNames, Categories           []string
	}
	Conversion struct{ Strategy string }
	Versions   []definedVersion
}

type definedVersion struct {
	Name             string
	Served, Storage  bool
	Schema           struct{ OpenAPIV3Schema *spec.Schema }
	SelectableFields []struct{ JSONPath string }
	Subresources     struct {
		Status *struct{}
		Scale  *struct{ SpecReplicasPath, StatusReplicasPath, LabelSelectorPath string }
	}
}

// Defined returns the kinds that a CustomResourceDefinition serves.
func Defined(crd *unstructured.Unstructured) ([]*Kind, error) {
	if crd.GroupVersionKind().Version != "v1" {
		return nil, Unsupported("reads CustomResourceDefinitions only in apiextensions.k8s.io/v1")
	}
	data, err := json.Marshal(crd.Object["spec"])
	if err != nil {
		return nil, err
	}
	var d definition
	if err := json.Unmarshal(data, &d); err != nil {
		return nil, apierrors.NewBadRequest("read the CustomResourceDefinition: " + err.Error())
	}
	if errs := d.validate(crd.GetName()); len(errs) > 0 {
		return nil, apierrors.NewInvalid(crd.GroupVersionKind().GroupKind(), crd.GetName(), errs)
	}
	var served []*Kind
	versions := map[string]*Kind{}
	for _, version := range d.Versions {
		k := d.kind(version)
		k.versions, versions[version.Name] = versions, k
		if version.Served {
			served = append(served, k)
		}
	}
	return served, nil
}

// validate checks only what the server needs in order to serve the kind.
func (d *definition) validate(name string) (errs field.ErrorList) {
	path := field.NewPath("spec")
	if name != d.Names.Plural+"."+d.Group {
		errs = append(errs, field.Invalid(field.NewPath("metadata", "name"), name, `must be spec.names.plural+"."+spec.group`))
	}
	if !strings.Contains(d.Group, ".") {
		errs = append(errs, field.Invalid(path.Child("group"), d.Group, "must be a domain with a dot"))
	}
	if d.Names.Kind == "" {
		errs = append(errs, field.Required(path.Child("names", "kind"), ""))
	}
	if d.Scope != "Cluster" && d.Scope != "Namespaced" {
		errs = append(errs, field.NotSupported(path.Child("scope"), d.Scope, []string{"Cluster", "Namespaced"}))
	}
	if len(d.Versions) == 0 {
		errs = append(errs, field.Required(path.Child("versions"), ""))
	}
	for i, version := range d.Versions {
		if version.Schema.OpenAPIV3Schema == nil {
			errs = append(errs, field.Required(path.Child("versions").Index(i).Child("schema", "openAPIV3Schema"), ""))
		}
	}
	return errs
}

func (d *definition) kind(version definedVersion) *Kind {
	gvk := schema.GroupVersionKind{Group: d.Group, Version: version.Name, Kind: d.Names.Kind}
	k := Schemaless(gvk, d.Names.Plural, d.Scope == "Namespaced")
	k.Singular = cmp.Or(d.Names.Singular, k.Singular)
	k.ListKind = cmp.Or(d.Names.ListKind, k.ListKind)
	k.ShortNames, k.Categories = d.Names.ShortNames, d.Names.Categories
	k.schema = version.Schema.OpenAPIV3Schema
	k.relabels = d.Conversion.Strategy != "Webhook"
	for _, other := range d.Versions {
		if other.Storage {
			k.storage = other.Name
		}
	}
	if version.Subresources.Status == nil {
		k.Subresources = nil
	}
	if scale := version.Subresources.Scale; scale != nil {
		k.Subresources = append(k.Subresources, editable("scale"))
		k.Scale = &ScalePaths{splitPath(scale.SpecReplicasPath), splitPath(scale.StatusReplicasPath), splitPath(scale.LabelSelectorPath)}
	}
	k.Fields = map[string]string{}
	for _, selectable := range version.SelectableFields {
		label := strings.TrimPrefix(selectable.JSONPath, ".")
		k.Fields[label] = label
	}
	return k
}

func splitPath(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '.' })
}
