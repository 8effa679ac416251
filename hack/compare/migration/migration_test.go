package migration

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestBothControllersBehaveAlike(t *testing.T) {
	config, err := clientcmd.BuildConfigFromFlags("", clustertest.Cluster(t).Kubeconfig())
	require.NoError(t, err)
	theirs, err := kubernetes.NewForConfig(config)
	require.NoError(t, err)
	ours := clientset.New(clustertest.Client(t))

	t.Run("client-go", func(t *testing.T) {
		testController(t, func(ctx context.Context, namespace string) error { return WithClientGo(ctx, theirs, namespace) })
	})
	t.Run("Skiff", func(t *testing.T) {
		testController(t, func(ctx context.Context, namespace string) error { return WithSkiff(ctx, ours, namespace) })
	})
}

func testController(t *testing.T, run func(ctx context.Context, namespace string) error) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	namespace, core := clustertest.Namespace(t), clientset.New(clustertest.Client(t)).CoreV1()
	sources, secrets := core.ConfigMaps(namespace), core.Secrets(namespace)

	set := func(name, label, colour string) {
		t.Helper()
		_, err := sources.Apply(ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{label: "yes"}},
			Data:       map[string]string{"colour": colour},
		}, rest.ApplyOptions{FieldManager: "test"})
		require.NoError(t, err)
	}
	await := func(name, colour string) {
		t.Helper()
		_, err := secrets.WaitFor(ctx, name, func(s *corev1.Secret) (bool, error) { return string(s.Data["colour"]) == colour, nil })
		require.NoError(t, err)
	}

	_, err := secrets.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "taken"}, StringData: map[string]string{"colour": "black"},
	}, rest.CreateOptions{})
	require.NoError(t, err)
	set("taken", mirrored, "white")
	set("unlabelled", "other", "grey")
	set("early", mirrored, "red")

	running, stop := context.WithCancel(ctx)
	defer stop()
	stopped := make(chan error, 1)
	go func() { stopped <- run(running, namespace) }()
	await("early", "red")

	set("late", mirrored, "green")
	await("late", "green")

	set("early", mirrored, "blue")
	await("early", "blue")

	_, err = secrets.Patch(ctx, "early", types.MergePatchType, []byte(`{"stringData":{"colour":"tampered"}}`), rest.PatchOptions{})
	require.NoError(t, err)
	await("early", "blue")

	require.NoError(t, secrets.Delete(ctx, "late", rest.DeleteOptions{}))
	await("late", "green")

	stop()
	require.NoError(t, <-stopped)

	type state struct{ colour, owner string }
	got := map[string]state{}
	for secret, err := range secrets.All(ctx, rest.ListOptions{}) {
		require.NoError(t, err)
		s := state{colour: string(secret.Data["colour"])}
		if owner := metav1.GetControllerOf(secret); owner != nil {
			s.owner = owner.Name
		}
		got[secret.Name] = s
	}
	assert.Equal(t, map[string]state{"early": {"blue", "early"}, "late": {"green", "late"}, "taken": {"black", ""}}, got)
}
