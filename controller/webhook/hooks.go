package webhook

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/clientset/typed"
)

// The first word of an admission hook's path, and the one path of conversions.
const (
	mutate      = "mutate"
	validate    = "validate"
	convertPath = "/convert"
)

// Hooks is a set of webhooks, and the http.Handler that serves them. It is safe
// for concurrent use, and calls its functions concurrently. Register them all
// before the set is served or installed.
type Hooks struct {
	mu          sync.RWMutex // guards the maps, and is never held while a function runs
	routes      map[string]route
	conversions map[schema.GroupVersionKind][]conversion // by the version that they start from

	ready atomic.Int32 // how many calls of Serve are ready for reviews
}

// A route is the admission hooks of one path. The zero route has none.
type route struct {
	action   string // mutate or validate
	resource typed.Resource
	// onWrite sees creates and updates, and onDelete deletes.
	onWrite, onDelete []admitFunc
}

// New returns an empty set of hooks.
func New() *Hooks {
	return &Hooks{routes: map[string]route{}, conversions: map[schema.GroupVersionKind][]conversion{}}
}

// ServeHTTP answers an AdmissionReview or, at /convert, a ConversionReview.
func (h *Hooks) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == convertPath {
		h.serveConversion(w, r)
	} else {
		h.serveAdmission(w, r)
	}
}

// register lets add extend the route for an action on a resource.
func (h *Hooks) register(action string, r typed.Resource, add func(*route)) {
	checkResource(r)
	path := fmt.Sprintf("/%s-%s-%s-%s", action, strings.ReplaceAll(r.Group, ".", "-"), r.Version, strings.ToLower(r.Kind))
	h.mu.Lock()
	defer h.mu.Unlock()
	route, taken := h.routes[path]
	if taken && route.resource != r {
		panic(fmt.Sprintf("webhook: %+v and %+v would share the path %s", route.resource, r, path))
	}
	route.action, route.resource = action, r
	add(&route)
	h.routes[path] = route
}

func checkResource(r typed.Resource) {
	if r.Version == "" || r.Kind == "" || r.Plural == "" {
		panic(fmt.Sprintf("webhook: the resource %+v needs a Version, a Kind and a Plural", r))
	}
}

// Webhooks returns the entries of a MutatingWebhookConfiguration and a
// ValidatingWebhookConfiguration that call the admission hooks. The server says
// where they are served, by a Service or a URL, without the hooks' paths.
func (h *Hooks) Webhooks(server registrationv1.WebhookClientConfig) (mutating []registrationv1.MutatingWebhook, validating []registrationv1.ValidatingWebhook) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, path := range slices.Sorted(maps.Keys(h.routes)) {
		route, client := h.routes[path], *server.DeepCopy()
		if client.Service != nil {
			client.Service.Path = &path
		}
		if client.URL != nil {
			client.URL = new(strings.TrimSuffix(*client.URL, "/") + path)
		}
		r := route.resource
		name := strings.Join([]string{route.action, r.Plural, r.Version, cmp.Or(r.Group, "core")}, ".")
		versions, sideEffects := []string{"v1"}, new(registrationv1.SideEffectClassNoneOnDryRun)
		if route.action == mutate {
			mutating = append(mutating, registrationv1.MutatingWebhook{
				Name: name, ClientConfig: client, Rules: route.rules(), AdmissionReviewVersions: versions, SideEffects: sideEffects,
			})
		} else {
			validating = append(validating, registrationv1.ValidatingWebhook{
				Name: name, ClientConfig: client, Rules: route.rules(), AdmissionReviewVersions: versions, SideEffects: sideEffects,
			})
		}
	}
	return mutating, validating
}

func (r route) rules() []registrationv1.RuleWithOperations {
	var operations []registrationv1.OperationType
	if len(r.onWrite) > 0 {
		operations = append(operations, registrationv1.Create, registrationv1.Update)
	}
	if len(r.onDelete) > 0 {
		operations = append(operations, registrationv1.Delete)
	}
	return []registrationv1.RuleWithOperations{{Operations: operations, Rule: registrationv1.Rule{
		APIGroups: []string{r.resource.Group}, APIVersions: []string{r.resource.Version}, Resources: []string{r.resource.Plural},
	}}}
}

// Converted returns the resources that have conversions. Each one's String is
// the name of its CustomResourceDefinition.
func (h *Hooks) Converted() []schema.GroupResource {
	h.mu.RLock()
	defer h.mu.RUnlock()
	var resources []schema.GroupResource
	for _, conversions := range h.conversions {
		resources = append(resources, conversions[0].to.GroupResource())
	}
	slices.SortFunc(resources, func(a, b schema.GroupResource) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(resources)
}
