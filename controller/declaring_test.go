package controller_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
)

// This file has what the tests of declaring reconciles share.

// app is a custom kind whose spec says which children it wants.
type app struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   appSpec `json:"spec"`
	Status struct {
		Children   int                `json:"children,omitempty"`
		Conditions []metav1.Condition `json:"conditions,omitempty"`
	} `json:"status,omitzero"`
}

type appSpec struct {
	// Maps are config maps, as "name" or "namespace/name".
	Maps  []string `json:"maps,omitempty"`
	Value string   `json:"value,omitempty"`
}

var (
	appResource   = typed.Resource{Group: "example.com", Version: "v1", Kind: "App", Plural: "apps", Namespaced: true}
	gizmoResource = typed.Resource{Group: "example.com", Version: "v1", Kind: "Gizmo", Plural: "gizmos", Namespaced: true}
	shop          = types.NamespacedName{Namespace: "default", Name: "shop"}
	mapsFinalizer = "configmaps.v1.kubeskiff.github.io/test"
)

func appsOn(cs *clientset.Clientset) typed.Client[*app] {
	return typed.For[*app](cs.REST(), appResource)
}

func named(path string) metav1.ObjectMeta {
	if namespace, name, ok := strings.Cut(path, "/"); ok {
		return metav1.ObjectMeta{Namespace: namespace, Name: name}
	}
	return metav1.ObjectMeta{Name: path}
}

func configMap(path, value string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: named(path), Data: map[string]string{"value": value}}
}

type mapInformer = informers.Informer[*corev1.ConfigMap]

// declareMaps declares an app's config maps, and prunes the rest.
func declareMaps(ctx context.Context, maps *mapInformer, a *app) error {
	for _, path := range a.Spec.Maps {
		if _, err := controller.Declare(ctx, maps, configMap(path, a.Spec.Value)); err != nil {
			return err
		}
	}
	return controller.Prune(ctx)
}

func appController(ctx context.Context, cs *clientset.Clientset, name string, reconcile func(context.Context, *app) error) *controller.Controller {
	return controller.New(informers.Start(ctx, appsOn(cs), informers.Options{}), func(ctx context.Context, a *app) (controller.Result, error) {
		return controller.Result{}, reconcile(ctx, a)
	}, controller.Options{Name: name, Logger: quiet})
}

func mapController(ctx context.Context, cs *clientset.Clientset, name string) *controller.Controller {
	maps := informers.Start(ctx, cs.CoreV1().ConfigMaps(""), informers.Options{})
	c := appController(ctx, cs, name, func(ctx context.Context, a *app) error { return declareMaps(ctx, maps, a) })
	c.Owns(maps)
	return c
}

// scene is an in-memory cluster inside a bubble, with an operator's client and a user's.
type scene struct {
	*testing.T
	server   *fake.Server
	cs, user *clientset.Clientset
	tap      *tap
}

func inScene(t *testing.T, test func(*scene)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(newScene(t)) })
}

func newScene(t *testing.T) *scene {
	server := fake.NewServer(t, appResource)
	server.CollectGarbage()
	s := &scene{T: t, server: server, user: server.Clientset()}
	s.cs, s.tap = tapped(t, server.Config())
	return s
}

// settle lets the operator do all that it is going to.
func (s *scene) settle() { time.Sleep(settling) }

const settling = 30 * time.Second

func (s *scene) run(c *controller.Controller) (stop func()) {
	stop = run(s.T, c)
	s.settle()
	return stop
}

func (s *scene) maps(opts informers.Options) *mapInformer {
	return informers.Start(s.Context(), s.cs.CoreV1().ConfigMaps(""), opts)
}

func (s *scene) add(objects ...typed.Object) {
	require.NoError(s, s.server.Add(objects...))
	s.settle()
}

// want applies the spec of the app shop.
func (s *scene) want(value string, maps ...string) {
	wantOn(s.T, s.user, value, maps...)
	s.settle()
}

func wantOn(t *testing.T, cs *clientset.Clientset, value string, maps ...string) {
	_, err := appsOn(cs).Apply(t.Context(), &app{ObjectMeta: named("default/shop"), Spec: appSpec{maps, value}}, rest.ApplyOptions{FieldManager: "user"})
	require.NoError(t, err)
}

// app returns the app shop, or nil.
func (s *scene) app() *app {
	a, err := appsOn(s.user).Namespace(shop.Namespace).Get(s.Context(), shop.Name, rest.GetOptions{})
	if !apierrors.IsNotFound(err) {
		require.NoError(s, err)
	}
	return a
}

func (s *scene) deleteApp(policy metav1.DeletionPropagation) {
	require.NoError(s, appsOn(s.user).Namespace(shop.Namespace).Delete(s.Context(), shop.Name, rest.DeleteOptions{PropagationPolicy: &policy}))
	s.settle()
}

func (s *scene) configMap(path string) *corev1.ConfigMap {
	cm, err := s.user.CoreV1().ConfigMaps(named(path).Namespace).Get(s.Context(), named(path).Name, rest.GetOptions{})
	require.NoError(s, err)
	return cm
}

func (s *scene) editMap(path string, edit func(*corev1.ConfigMap)) {
	_, err := s.user.CoreV1().ConfigMaps(named(path).Namespace).Modify(s.Context(), named(path).Name, func(cm *corev1.ConfigMap) error {
		edit(cm)
		return nil
	}, rest.UpdateOptions{FieldManager: "stranger"})
	require.NoError(s, err)
	s.settle()
}

func (s *scene) mapPaths() []string { return mapPathsOn(s.T, s.user) }

func mapPathsOn(t *testing.T, cs *clientset.Clientset) (paths []string) {
	for cm, err := range cs.CoreV1().ConfigMaps("").All(t.Context(), rest.ListOptions{}) {
		require.NoError(t, err)
		paths = append(paths, cm.Namespace+"/"+cm.Name)
	}
	return paths
}

// refuse fails the requests for a resource with these verbs, until mend is called.
func (s *scene) refuse(resource string, err error, verbs ...string) (mend func()) {
	return s.server.Intercept(func(_ context.Context, r fake.Request) error {
		if r.Resource == resource && strings.Contains(strings.Join(verbs, " "), r.Verb) {
			return err
		}
		return nil
	})
}

// once runs a function as the only reconcile of the app shop, and returns its error.
func (s *scene) once(reconcile func(context.Context, *app) error, owned ...controller.Informer) error {
	return reconcileOnce(s.T, informers.Start(s.Context(), appsOn(s.cs), informers.Options{}), reconcile, owned...)
}

func reconcileOnce[T typed.Object](t *testing.T, owners *informers.Informer[T], reconcile func(context.Context, T) error, owned ...controller.Informer) error {
	var first sync.Once
	result := make(chan error, 1)
	c := controller.New(owners, func(ctx context.Context, obj T) (controller.Result, error) {
		first.Do(func() { result <- reconcile(ctx, obj) })
		return controller.Result{}, nil
	}, controller.Options{Name: "test", Logger: quiet})
	for _, inf := range owned {
		c.Owns(inf)
	}
	defer run(t, c)()
	return receive(t, result)
}

// tap notes a client's writes, and can hold up the watches of a resource.
type tap struct {
	mu     sync.Mutex
	writes []string
	gates  map[string]chan struct{}
}

func tapped(t *testing.T, cfg *rest.Config) (*clientset.Clientset, *tap) {
	tap := &tap{gates: map[string]chan struct{}{}}
	cfg.Logger = quiet
	cfg.WrapTransport = func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) { return tap.pass(next, r) })
	}
	cs, err := clientset.NewForConfig(cfg)
	require.NoError(t, err)
	t.Cleanup(cs.Close)
	return cs, tap
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (t *tap) pass(next http.RoundTripper, r *http.Request) (*http.Response, error) {
	steps := strings.Split(r.URL.Path, "/")
	if r.Method != http.MethodGet {
		t.mu.Lock()
		t.writes = append(t.writes, r.Method+" "+strings.Join(steps[len(steps)-2:], "/"))
		t.mu.Unlock()
	}
	resp, err := next.RoundTrip(r)
	if err == nil && r.URL.Query().Has("watch") {
		resp.Body = gatedBody{resp.Body, func() {
			t.mu.Lock()
			gate := t.gates[steps[len(steps)-1]]
			t.mu.Unlock()
			if gate != nil {
				select {
				case <-gate:
				case <-r.Context().Done():
				}
			}
		}}
	}
	return resp, err
}

type gatedBody struct {
	io.ReadCloser
	wait func()
}

func (b gatedBody) Read(p []byte) (int, error) {
	defer b.wait()
	return b.ReadCloser.Read(p)
}

// holdWatches keeps events from the informers on a resource, until release is called.
func (t *tap) holdWatches(resource string) (release func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	gate := make(chan struct{})
	t.gates[resource] = gate
	return func() { close(gate) }
}

// take returns the writes since the last call, as in "PATCH configmaps/a".
func (t *tap) take() (writes []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	writes, t.writes = t.writes, nil
	return writes
}
