package input

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/api"
	"github.com/kubeskiff/skiff/internal/gen/schema"
)

var resourcePath = regexp.MustCompile(`^/(?:api|apis/([^/{]+))/([^/{]+)(/watch)?(/namespaces/\{namespace\})?/([^/{]+)(/\{[^/]+\})?(?:/([^/{]+))?/?$`)

// A route is a path that matches resourcePath.
type route struct {
	group, version, plural, subresource string
	watch, namespaced, named            bool
	// listWatches says that a list's watch parameter can be believed. A server
	// shows it on every list, but has /watch/ paths only where they work.
	listWatches bool
}

// verb returns what an HTTP method means on the route, if anything.
func (r route) verb(method string) string {
	switch {
	case r.watch:
		return map[string]string{"get": "watch"}[method]
	case r.named:
		return map[string]string{"get": "get", "put": "update", "patch": "patch", "delete": "delete", "post": "create"}[method]
	}
	return map[string]string{"get": "list", "post": "create", "delete": "deletecollection"}[method]
}

// readPaths returns the kinds that the paths of an OpenAPI document serve, and
// whether it has any paths of resources.
func readPaths(paths *schema.Node, definitions []*schema.Node, opts Options) (kinds []Kind, ok bool) {
	byGVK := map[[3]string]*schema.Node{}
	for _, node := range definitions {
		if node.IsObject() {
			for _, gvk := range node.Get(gvkExtension).Items() {
				byGVK[gvkOf(gvk)] = node.Canonical()
			}
		}
	}
	found := map[string]*Kind{}
	listWatches := !slices.ContainsFunc(paths.Members(), func(path *schema.Node) bool { return strings.Contains(path.Key, "/watch/") })
	// Sorted, the paths of a resource come before those of its subresources.
	for _, path := range paths.Members() {
		m := resourcePath.FindStringSubmatch(path.Key)
		if m == nil {
			continue
		}
		at := route{group: m[1], version: m[2], watch: m[3] != "", namespaced: m[4] != "", plural: m[5], named: m[6] != "", subresource: m[7]}
		at.listWatches = listWatches
		key := at.group + "/" + at.version + "/" + at.plural
		if found[key] == nil {
			found[key] = &Kind{Resource: api.Resource{Group: at.group, Version: at.version, Plural: at.plural, Subresources: map[string][]string{}}}
		}
		found[key].addPath(at, path, byGVK)
	}
	for _, key := range slices.Sorted(maps.Keys(found)) {
		switch k := *found[key]; {
		case !opts.selects(k.Resource):
		case k.Schema == nil || !k.Schema.Exists():
			paths.Failf("no operation on %q names a definition for its objects", key)
		default:
			kinds = append(kinds, k)
		}
	}
	return kinds, len(found) > 0
}

func gvkOf(n *schema.Node) [3]string {
	return [3]string{n.Get("group").Text(), n.Get("version").Text(), n.Get("kind").Text()}
}

func (k *Kind) addPath(at route, path *schema.Node, byGVK map[[3]string]*schema.Node) {
	k.Namespaced = k.Namespaced || at.namespaced
	for _, operation := range path.Members() {
		verb := at.verb(operation.Key)
		if verb == "" {
			continue
		}
		if at.subresource != "" {
			k.Subresources[at.subresource] = withVerb(k.Subresources[at.subresource], verb)
			if ref := replyRef(operation); ref.Exists() && ref.Target() == k.Schema {
				k.Views = append(k.Views, at.subresource)
			}
			continue
		}
		k.Verbs = withVerb(k.Verbs, verb)
		for _, parameter := range slices.Concat(path.Get("parameters").Items(), operation.Get("parameters").Items()) {
			if verb == "list" && at.listWatches && parameter.Resolve().Get("name").Text() == "watch" {
				k.Verbs = withVerb(k.Verbs, "watch")
			}
		}
		if gvk := gvkOf(operation.Get(gvkExtension)); byGVK[gvk] != nil {
			k.Kind, k.Schema = gvk[2], byGVK[gvk]
		} else if ref := replyRef(operation); k.Schema == nil && ref.Exists() && slices.Contains([]string{"get", "create", "update"}, verb) {
			k.Schema = ref.Target()
			k.Kind = cmp.Or(gvk[2], schema.ShortName(k.Schema.Key))
		}
	}
}

// replyRef returns the reference to the schema of an operation's reply, in OpenAPI 2 or 3.
func replyRef(operation *schema.Node) *schema.Node {
	reply := operation.Get("responses", "200").Or(operation.Get("responses", "201")).Resolve()
	return reply.Get("schema").Or(reply.Get("content", "application/json", "schema")).Get("$ref")
}

func withVerb(verbs []string, verb string) []string {
	if i, ok := slices.BinarySearch(verbs, verb); !ok {
		return slices.Insert(verbs, i, verb)
	}
	return verbs
}
