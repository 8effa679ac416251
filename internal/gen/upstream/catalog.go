package upstream

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	eventsv1 "k8s.io/api/events/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	storagemigrationv1 "k8s.io/api/storagemigration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/kubeskiff/skiff/internal/codec/jsontags"
	"github.com/kubeskiff/skiff/internal/gen/source"
)

// stableAPIs leaves out alpha and beta versions, which a later release removes.
// The APIs that CRDs embed most come first.
var stableAPIs = []func(*runtime.Scheme) error{
	corev1.AddToScheme,
	appsv1.AddToScheme,
	batchv1.AddToScheme,
	networkingv1.AddToScheme,
	policyv1.AddToScheme,
	rbacv1.AddToScheme,
	autoscalingv2.AddToScheme,
	autoscalingv1.AddToScheme,
	storagev1.AddToScheme,
	admissionregistrationv1.AddToScheme,
	authenticationv1.AddToScheme,
	authorizationv1.AddToScheme,
	certificatesv1.AddToScheme,
	coordinationv1.AddToScheme,
	discoveryv1.AddToScheme,
	eventsv1.AddToScheme,
	flowcontrolv1.AddToScheme,
	nodev1.AddToScheme,
	resourcev1.AddToScheme,
	schedulingv1.AddToScheme,
	storagemigrationv1.AddToScheme,
}

// A catalog holds every type that a built-in kind is made of.
type catalog struct {
	all    []*Type
	byName map[source.Name]*Type
	byKey  map[string][]*Type
	groups map[string]string // by import path
}

var load = sync.OnceValue(func() *catalog {
	c := &catalog{byName: map[source.Name]*Type{}, byKey: map[string][]*Type{}, groups: map[string]string{source.Meta: metav1.GroupName}}
	roots := []reflect.Type{reflect.TypeFor[corev1.Pod]()}
	for _, register := range stableAPIs {
		roots = append(roots, c.kinds(register)...)
	}
	roots = append(roots, reflect.TypeFor[metav1.GroupKind](), reflect.TypeFor[metav1.GroupResource](),
		reflect.TypeFor[metav1.GroupVersionKind](), reflect.TypeFor[metav1.GroupVersionResource]())
	for _, root := range roots {
		c.add(root)
	}
	for _, root := range roots {
		c.markDesired(c.byName[NameOf(root)])
	}
	for _, t := range c.all {
		for _, f := range t.Fields {
			if !t.unstable {
				c.byKey[f.Key] = append(c.byKey[f.Key], t)
			}
			if held := c.byName[NameOf(Base(f.Type))]; held != nil {
				held.Holders = append(held.Holders, Holder{t, f.Key})
			}
		}
	}
	return c
})

// kinds returns the kinds of one API by name, and notes their group.
func (c *catalog) kinds(register func(*runtime.Scheme) error) []reflect.Type {
	scheme := runtime.NewScheme()
	utilruntime.Must(register(scheme))
	kinds := map[string]reflect.Type{}
	for gvk, t := range scheme.AllKnownTypes() {
		if reflect.PointerTo(t).Implements(reflect.TypeFor[metav1.Object]()) {
			kinds[gvk.Kind], c.groups[t.PkgPath()] = t, gvk.Group
		}
	}
	return slices.SortedFunc(maps.Values(kinds), func(a, b reflect.Type) int { return strings.Compare(a.Name(), b.Name()) })
}

// add adds a type and all that it holds, the nearest first.
func (c *catalog) add(root reflect.Type) {
	for queue := []reflect.Type{root}; len(queue) > 0; queue = queue[1:] {
		goType := queue[0]
		group, stable := c.groups[goType.PkgPath()]
		if !stable && !strings.HasPrefix(goType.PkgPath(), "k8s.io/api/") || c.byName[NameOf(goType)] != nil || jsontags.SelfEncoding(goType) {
			continue
		}
		t := &Type{Name: NameOf(goType), Go: goType, Group: group, unstable: !stable, StatusOnly: goType.PkgPath() != source.Meta}
		c.byName[t.Name], c.all = t, append(c.all, t)
		if goType.Kind() != reflect.Struct {
			continue
		}
		t.Fields = fieldsOf(goType)
		for field := range goType.Fields() {
			// TypeMeta has no DeepCopy, and is only ever embedded.
			if field.Type != reflect.TypeFor[metav1.TypeMeta]() {
				queue = append(queue, Base(field.Type))
			}
			if field.Type.Kind() == reflect.Map {
				queue = append(queue, field.Type.Key())
			}
		}
	}
}

// markDesired clears StatusOnly on a type, and on what it holds outside its status.
func (c *catalog) markDesired(t *Type) {
	if t == nil || !t.StatusOnly {
		return
	}
	t.StatusOnly = false
	if t.Go.Kind() != reflect.Struct {
		return
	}
	for field := range t.Go.Fields() {
		if field.Name != "Status" {
			c.markDesired(c.byName[NameOf(Base(field.Type))])
		}
	}
}

// Named returns the struct or string type of this name, or nil.
func Named(name source.Name) *Type { return load().byName[name] }

// WithKey returns the structs that have a JSON member, the parts of a pod first.
func WithKey(key string) []*Type { return load().byKey[key] }

// Spelled returns the type that Go code calls by a name such as "corev1.Probe", or nil.
func Spelled(qualified string) *Type {
	for _, t := range load().all {
		if t.Name.String() == qualified {
			return t
		}
	}
	return nil
}

// Defined returns the type that OpenAPI calls by a name such as "io.k8s.api.core.v1.Probe", or nil.
func Defined(definition string) *Type {
	rest, ok := strings.CutPrefix(definition, "io.k8s.api.")
	dot := strings.LastIndex(rest, ".")
	if !ok || dot < 0 {
		return nil
	}
	t := Named(source.Name{Path: "k8s.io/api/" + strings.ReplaceAll(rest[:dot], ".", "/"), Name: rest[dot+1:]})
	if t == nil || t.unstable {
		return nil
	}
	return t
}
