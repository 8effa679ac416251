package server

import (
	"cmp"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/kubeskiff/skiff/clientset/fake/internal/kinds"
	"github.com/kubeskiff/skiff/clientset/fake/internal/openapi"
	"github.com/kubeskiff/skiff/clientset/fake/internal/registry"
)

// describe serves the paths at which a server tells about itself.
func describe(c *call, served kinds.Set) error {
	if c.Verb != "get" {
		return apierrors.NewMethodNotSupported(schema.GroupResource{}, c.HTTP.Method)
	}
	location := strings.Trim(c.HTTP.URL.Path, "/")
	var document any
	switch root, _, _ := strings.Cut(location, "/"); {
	case location == "healthz", location == "livez", location == "readyz":
		c.sendBytes(http.StatusOK, "text/plain", []byte("ok"))
		return nil
	case location == "version":
		document = openapi.Release()
	case root == "api", root == "apis":
		document = discover(location, served)
	case location == "openapi/v3":
		document = openAPIIndex(served)
	case strings.HasPrefix(location, "openapi/v3/"):
		return sendOpenAPI(c, kindsAt(strings.TrimPrefix(location, "openapi/v3/"), served))
	default:
		return kinds.Unsupported("does not serve /%s", location)
	}
	if document == nil {
		return errNoSuchPath
	}
	return c.send(http.StatusOK, document)
}

// prefix returns the path under which a group version is served.
func prefix(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "api/" + gv.Version
	}
	return "apis/" + gv.String()
}

func kindsAt(location string, served kinds.Set) []*kinds.Kind {
	return slices.DeleteFunc(slices.Collect(served.All()), func(k *kinds.Kind) bool { return prefix(k.GroupVersion()) != location })
}

// discover returns the discovery document at a path, or nil.
func discover(location string, served kinds.Set) any {
	typeMeta := func(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }
	switch location {
	case "api":
		return metav1.APIVersions{TypeMeta: typeMeta("APIVersions"), Versions: []string{"v1"}}
	case "apis":
		return metav1.APIGroupList{TypeMeta: typeMeta("APIGroupList"), Groups: groups(served)}
	}
	if found := kindsAt(location, served); len(found) > 0 {
		list := metav1.APIResourceList{TypeMeta: typeMeta("APIResourceList"), GroupVersion: found[0].GroupVersion().String()}
		for _, kind := range found {
			list.APIResources = append(list.APIResources, resources(kind)...)
		}
		return list
	}
	for _, group := range groups(served) {
		if location == "apis/"+group.Name {
			group.TypeMeta = typeMeta("APIGroup")
			return group
		}
	}
	return nil
}

// groups returns the named groups, in the order in which a client should prefer them.
func groups(served kinds.Set) []metav1.APIGroup {
	versions := map[string][]metav1.GroupVersionForDiscovery{}
	for kind := range served.All() {
		entry := metav1.GroupVersionForDiscovery{GroupVersion: kind.GroupVersion().String(), Version: kind.Version}
		if kind.Group != "" && !slices.Contains(versions[kind.Group], entry) {
			versions[kind.Group] = append(versions[kind.Group], entry)
		}
	}
	var all []metav1.APIGroup
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		slices.SortFunc(versions[name], func(a, b metav1.GroupVersionForDiscovery) int {
			return version.CompareKubeAwareVersionStrings(b.Version, a.Version)
		})
		all = append(all, metav1.APIGroup{Name: name, Versions: versions[name], PreferredVersion: versions[name][0]})
	}
	// Groups that never became stable go last, so that "ingresses" means the
	// ones in networking.k8s.io and not those in extensions.
	instability := func(g metav1.APIGroup) int {
		return strings.Count(g.PreferredVersion.Version, "alpha") + strings.Count(g.PreferredVersion.Version, "beta")
	}
	slices.SortStableFunc(all, func(a, b metav1.APIGroup) int { return cmp.Compare(instability(a), instability(b)) })
	return all
}

// resources returns the entries for a kind and its subresources.
func resources(kind *kinds.Kind) []metav1.APIResource {
	all := []metav1.APIResource{{
		Name: kind.Plural, SingularName: kind.Singular, Kind: kind.Kind, Namespaced: kind.Namespaced,
		Verbs: kind.Verbs, ShortNames: kind.ShortNames, Categories: kind.Categories,
	}}
	for _, sub := range kind.Subresources {
		body := registry.Target{Kind: kind, Subresource: sub.Name}.BodyKind()
		entry := metav1.APIResource{Name: kind.Plural + "/" + sub.Name, Kind: body.Kind, Namespaced: kind.Namespaced, Verbs: sub.Verbs}
		if body.GroupVersion() != kind.GroupVersion() {
			entry.Group, entry.Version = body.Group, body.Version
		}
		all = append(all, entry)
	}
	return all
}

func openAPIIndex(served kinds.Set) any {
	paths := map[string]any{}
	for kind := range served.All() {
		location := prefix(kind.GroupVersion())
		paths[location] = map[string]any{"serverRelativeURL": "/openapi/v3/" + location}
	}
	return map[string]any{"paths": paths}
}

// sendOpenAPI describes a group version as far as kubectl reads: its schemas,
// and each patch operation, which shows that the server validates fields.
func sendOpenAPI(c *call, found []*kinds.Kind) error {
	if len(found) == 0 {
		return errNoSuchPath
	}
	schemas, paths := openapi.Schemas{}, map[string]any{}
	for _, kind := range found {
		own, err := kind.Schemas()
		if err != nil {
			return err
		}
		maps.Copy(schemas, own)
		if !slices.Contains(kind.Verbs, "patch") {
			continue
		}
		scope, content := "", map[string]any{}
		if kind.Namespaced {
			scope = "namespaces/{namespace}"
		}
		for _, patchType := range registry.PatchTypes(kind) {
			content[string(patchType)] = struct{}{}
		}
		paths[path.Join("/", prefix(kind.GroupVersion()), scope, kind.Plural, "{name}")] = map[string]any{"patch": map[string]any{
			openapi.KindExtension: openapi.KindValue(kind.GroupVersionKind),
			"parameters":          []any{map[string]any{"name": "fieldValidation", "in": "query"}},
			"requestBody":         map[string]any{"content": content},
		}}
	}
	return c.send(http.StatusOK, map[string]any{
		"openapi":    "3.0.0",
		"info":       map[string]any{"title": "Kubernetes", "version": openapi.Release().GitVersion},
		"paths":      paths,
		"components": map[string]any{"schemas": schemas},
	})
}
