package controller_test

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

const patience = 2 * time.Minute

var (
	configMapResource = typed.Resource{Version: "v1", Kind: "ConfigMap", Plural: "configmaps", Namespaced: true}
	secretResource    = typed.Resource{Version: "v1", Kind: "Secret", Plural: "secrets", Namespaced: true}
	quiet             = slog.New(slog.DiscardHandler)
)

// world is a fresh namespace on the real server, where ConfigMaps own Secrets.
type world struct {
	*testing.T
	client    *rest.Client
	namespace string
	owners    typed.Client[*corev1.ConfigMap]
	children  typed.Client[*corev1.Secret]
}

func newWorld(t *testing.T) *world {
	return worldOn(t, clustertest.Config(t), clustertest.Namespace(t))
}

func worldOn(t *testing.T, cfg *rest.Config, namespace string) *world {
	client := clustertest.ClientFor(t, cfg)
	return &world{
		t, client, namespace,
		typed.For[*corev1.ConfigMap](client, configMapResource).Namespace(namespace),
		typed.For[*corev1.Secret](client, secretResource).Namespace(namespace),
	}
}

func (w *world) key(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: w.namespace, Name: name}
}

func (w *world) owner(name string) *corev1.ConfigMap {
	owner, err := w.owners.Create(w.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, rest.CreateOptions{})
	require.NoError(w, err)
	return owner
}

func (w *world) createChild(ctx context.Context, owner *corev1.ConfigMap) (*corev1.Secret, error) {
	child := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{GenerateName: owner.Name + "-"}}
	if err := controller.SetOwner(child, owner); err != nil {
		return nil, err
	}
	return w.children.Namespace(owner.Namespace).Create(ctx, child, rest.CreateOptions{})
}

// touch modifies an owner.
func (w *world) touch(name string) {
	_, err := w.owners.Modify(w.Context(), name, func(c *corev1.ConfigMap) error {
		c.Data = map[string]string{"after": c.ResourceVersion}
		return nil
	}, rest.UpdateOptions{})
	require.NoError(w, err)
}

func (w *world) ownerInformer() *informers.Informer[*corev1.ConfigMap] {
	return informers.Start(w.Context(), w.owners, informers.Options{})
}

// recorder returns a controller that sends the name of each owner it reconciles.
func (w *world) recorder(opts controller.Options) (*controller.Controller, chan string) {
	calls := make(chan string, 1000)
	return controller.New(w.ownerInformer(), func(_ context.Context, c *corev1.ConfigMap) (controller.Result, error) {
		calls <- c.Name
		return controller.Result{}, nil
	}, opts), calls
}

// run runs a controller until stop is called or the test ends.
func run(t *testing.T, c *controller.Controller) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- c.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(t, receive(t, done))
	})
	t.Cleanup(stop)
	return stop
}

func receive[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("nothing arrived")
	}
	return value
}

func receiveN[T any](t testing.TB, from <-chan T, n int) (values []T) {
	t.Helper()
	for range n {
		values = append(values, receive(t, from))
	}
	return values
}

func eventually(t testing.TB, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, patience, 10*time.Millisecond)
}

// meter is a controller.Metrics that passes on what it is told.
type meter struct {
	reports chan controller.Report
	queue   chan func() controller.QueueStatus
}

func newMeter() meter {
	return meter{make(chan controller.Report, 1000), make(chan func() controller.QueueStatus, 1)}
}

func (m meter) Reconciled(r controller.Report) { m.reports <- r }

func (m meter) Running(_ string, _ int, queue func() controller.QueueStatus) func() {
	m.queue <- queue
	return func() {}
}

func (w *world) namespaces() typed.Client[*corev1.Namespace] {
	return typed.For[*corev1.Namespace](w.client, typed.Resource{Version: "v1", Kind: "Namespace", Plural: "namespaces"})
}
