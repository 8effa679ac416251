package conformance

import (
	_ "embed"
	"net/http"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:embed testdata/operations.tsv
var operationsTSV string

// row is one line of testdata/operations.tsv.
type row struct {
	id, method, path string
	options          []string
}

func rows() []row {
	var all []row
	_, lines, _ := strings.Cut(operationsTSV, "\n")
	for line := range strings.Lines(lines) {
		cells := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		all = append(all, row{cells[1], cells[2], cells[3], strings.FieldsFunc(cells[4], func(r rune) bool { return r == ',' })})
	}
	return all
}

// operation is one verb on one resource or subresource.
type operation struct {
	schema.GroupVersionResource
	subresource string
	verb        string // as discovery names it, or one of the two below
	inNamespace bool
}

// The verbs of the legacy /watch/ paths.
const (
	watchList = "watch list"
	watchOne  = "watch one"
)

// The custom resources that stand for {group}, {version} and {plural}.
var (
	custom  = schema.GroupVersion{Group: "custom.example.com", Version: "v1"}
	widgets = custom.WithResource("widgets") // namespaced
	gadgets = custom.WithResource("gadgets") // cluster-scoped
)

// pathTo fills in the row's path.
func (r row) pathTo(namespace, name string) string {
	return strings.NewReplacer(
		"{namespace}/{plural}", namespace+"/"+widgets.Resource, "{plural}", gadgets.Resource, "{group}", custom.Group, "{version}", custom.Version,
		"{namespace}", namespace, "{name}", name, "{path}", proxiedPath, "{logpath}", logFile,
	).Replace(r.path)
}

// subject returns the group or group version that a discovery row is about.
func (r row) subject() string {
	_, subject, _ := strings.Cut(strings.Trim(r.path, "/"), "/")
	return subject
}

var resourcePath = regexp.MustCompile(
	`^/(?:api|apis/([^/]+))/(v[^/]+)(/watch)?(/namespaces/\{namespace\})?/([a-z]+)(/\{name\})?(?:/([a-z]+))?(?:/` + proxiedPath + `)?$`)

// operation reads the row's path, and reports whether it is a resource's.
func (r row) operation() (operation, bool) {
	parts := resourcePath.FindStringSubmatch(r.pathTo("{namespace}", "{name}"))
	if parts == nil {
		return operation{}, false
	}
	op := operation{
		GroupVersionResource: schema.GroupVersionResource{Group: parts[1], Version: parts[2], Resource: parts[5]},
		inNamespace:          parts[4] != "", subresource: parts[7],
	}
	legacy, named := parts[3] != "", parts[6] != ""
	switch {
	case legacy && named:
		op.verb = watchOne
	case legacy:
		op.verb = watchList
	case r.method == http.MethodGet && !named:
		op.verb = "list"
	case r.method == http.MethodDelete && !named:
		op.verb = "deletecollection"
	default:
		op.verb = map[string]string{"GET": "get", "POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}[r.method]
	}
	return op, true
}

func (op operation) with(verb string) operation {
	op.verb = verb
	return op
}

func (op operation) watches() bool { return strings.HasPrefix(op.verb, "watch") }

// streams reports whether the operation carries something other than objects.
func (op operation) streams() bool {
	switch op.subresource {
	case "log", "exec", "attach", "portforward", "proxy":
		return true
	}
	return false
}

// bodyKind returns the kind of the operation's bodies, given the resource's own.
func (op operation) bodyKind(kind string) schema.GroupVersionKind {
	switch op.subresource {
	case "scale":
		return schema.FromAPIVersionAndKind("autoscaling/v1", "Scale")
	case "eviction":
		return schema.FromAPIVersionAndKind("policy/v1", "Eviction")
	case "token":
		return schema.FromAPIVersionAndKind("authentication.k8s.io/v1", "TokenRequest")
	case "binding":
		kind = "Binding"
	}
	return op.GroupVersion().WithKind(kind)
}
