package main

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/clientset/typed"
	webv1 "github.com/kubeskiff/skiff/examples/operator/api/web/v1"
	"github.com/kubeskiff/skiff/rest"
)

func newSite(name string, replicas int32) *webv1.Site {
	return &webv1.Site{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: webv1.SiteSpec{Image: "shop:1", Replicas: &replicas, SecretName: "env"}}
}

func newSecret() *corev1.Secret { return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "env"}} }

func runOperator(ctx context.Context, cs *clientset.Clientset) error {
	op := newOperator(ctx, cs, name, nil)
	defer op.events.Close()
	return op.controller.Run(ctx)
}

func sitesOn(s *fake.Server) webv1.SiteClient {
	return webv1.New(s.Clientset().REST()).Sites("default")
}

// fixture is the operator on an in-memory server, with one Site named shop. Inside
// synctest, a sleep takes no time and lets the operator do all that it is going to.
type fixture struct {
	*testing.T
	server *fake.Server
	cs     *clientset.Clientset
}

func withOperator(t *testing.T, objects []typed.Object, test func(fixture)) {
	synctest.Test(t, func(t *testing.T) {
		server := fake.NewServer(t, webv1.SiteResource)
		require.NoError(t, server.Add(append(objects, newSite("shop", 1))...))
		go func() { assert.NoError(t, runOperator(t.Context(), server.Clientset())) }()
		time.Sleep(time.Minute)
		test(fixture{t, server, server.Clientset()})
	})
}

func (f fixture) ready() metav1.Condition {
	time.Sleep(time.Minute)
	site, err := sitesOn(f.server).Get(f.Context(), "shop", rest.GetOptions{})
	require.NoError(f, err)
	return site.Status.Conditions[0]
}

func (f fixture) deployment() *appsv1.Deployment {
	deployment, err := f.cs.AppsV1().Deployments("default").Get(f.Context(), "shop", rest.GetOptions{})
	require.NoError(f, err)
	return deployment
}

func TestASiteWaitsForItsSecretAndThenItsPods(t *testing.T) {
	withOperator(t, nil, func(f fixture) {
		require.Equal(f, `secrets "env" not found`, f.ready().Message)
		require.NoError(f, f.server.Add(newSecret()))
		require.Equal(f, "RollingOut", f.ready().Reason)

		deployment := f.deployment()
		deployment.Status = appsv1.DeploymentStatus{ObservedGeneration: deployment.Generation, Replicas: 1, UpdatedReplicas: 1, AvailableReplicas: 1}
		_, err := f.cs.AppsV1().Deployments("default").UpdateStatus(f.Context(), deployment, rest.UpdateOptions{})
		require.NoError(f, err)
		require.Equal(f, metav1.ConditionTrue, f.ready().Status)

		var events []string
		for event, err := range f.cs.CoreV1().Events("default").All(f.Context(), rest.ListOptions{}) {
			require.NoError(f, err)
			events = append(events, event.Type+" "+event.Reason)
		}
		assert.ElementsMatch(f, []string{"Warning Missing", "Normal RollingOut", "Normal Available"}, events)

		requests := len(f.server.Requests())
		time.Sleep(10 * time.Minute)
		for _, r := range f.server.Requests()[requests:] {
			assert.Contains(f, []string{"list", "watch"}, r.Verb, "at rest, only the informers make requests: %s", r.Path)
		}
	})
}

func TestAChangedSecretRestartsThePods(t *testing.T) {
	withOperator(t, []typed.Object{newSecret()}, func(f fixture) {
		before := f.deployment().Spec.Template
		require.NoError(f, f.server.Add(newSecret()))
		time.Sleep(time.Minute)
		assert.NotEqual(f, before, f.deployment().Spec.Template)
	})
}

func TestAnotherDeploymentOfThatNameIsLeftAlone(t *testing.T) {
	withOperator(t, []typed.Object{newSecret(), &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}}, func(f fixture) {
		assert.Contains(f, f.ready().Message, "it exists, and this Site does not control it")
		assert.Empty(f, f.deployment().OwnerReferences)
	})
}
