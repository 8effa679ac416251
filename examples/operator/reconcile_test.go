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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/clientset/typed"
	webv1 "github.com/kubeskiff/skiff/examples/operator/api/web/v1"
	"github.com/kubeskiff/skiff/rest"
)

func newSite(name string) *webv1.Site {
	return &webv1.Site{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: webv1.SiteSpec{Image: "shop:1", SecretName: "env"}}
}

func newSecret() *corev1.Secret { return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "env"}} }

// fixture is the operator on an in-memory server, with one Site named shop. Inside
// synctest, a sleep takes no time and lets the operator do all that it is going to.
type fixture struct {
	*testing.T
	server *fake.Server
	cs     *clientset.Clientset
	sites  webv1.SiteClient
}

func withOperator(t *testing.T, custom []typed.Resource, objects []typed.Object, test func(fixture)) {
	synctest.Test(t, func(t *testing.T) {
		server := fake.NewServer(t, append(custom, webv1.SiteResource)...)
		require.NoError(t, server.Add(append(objects, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: directory}})...))
		op := newOperator(t.Context(), server.Clientset(), "default", nil)
		defer op.events.Close()
		c, err := op.controller(t.Context(), nil)
		require.NoError(t, err)
		go func() { assert.NoError(t, c.Run(t.Context())) }()

		cs := server.Clientset()
		f := fixture{t, server, cs, webv1.New(cs.REST()).Sites("default")}
		_, err = f.sites.Create(t.Context(), newSite("shop"), rest.CreateOptions{})
		require.NoError(t, err)
		time.Sleep(time.Minute)
		test(f)
	})
}

func (f fixture) ready() metav1.Condition {
	time.Sleep(time.Minute)
	site, err := f.sites.Get(f.Context(), "shop", rest.GetOptions{})
	require.NoError(f, err)
	return site.Status.Conditions[0]
}

func (f fixture) deployment() *appsv1.Deployment {
	deployment, err := f.cs.AppsV1().Deployments("default").Get(f.Context(), "shop", rest.GetOptions{})
	require.NoError(f, err)
	return deployment
}

func (f fixture) directory() map[string]string {
	entries, err := f.cs.CoreV1().ConfigMaps("default").Get(f.Context(), directory, rest.GetOptions{})
	require.NoError(f, err)
	return entries.Data
}

func TestASiteWaitsForItsSecretAndThenItsPods(t *testing.T) {
	withOperator(t, nil, nil, func(f fixture) {
		require.Equal(f, "SecretMissing", f.ready().Reason)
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
		assert.ElementsMatch(f, []string{"Warning SecretMissing", "Normal RollingOut", "Normal Available"}, events)

		requests := len(f.server.Requests())
		time.Sleep(10 * time.Minute)
		for _, r := range f.server.Requests()[requests:] {
			assert.Contains(f, []string{"list", "watch"}, r.Verb, "at rest, only the informers make requests: %s", r.Path)
		}
	})
}

func TestAChangedSecretRestartsThePods(t *testing.T) {
	withOperator(t, nil, []typed.Object{newSecret()}, func(f fixture) {
		before := f.deployment().Spec.Template
		require.NoError(f, f.server.Add(newSecret()))
		time.Sleep(time.Minute)
		assert.NotEqual(f, before, f.deployment().Spec.Template)
	})
}

func TestAnotherDeploymentOfThatNameIsLeftAlone(t *testing.T) {
	withOperator(t, nil, []typed.Object{newSecret(), &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}}, func(f fixture) {
		assert.Contains(f, f.ready().Message, `Deployment "shop" exists and is not this Site's`)
		assert.Empty(f, f.deployment().OwnerReferences)
	})
}

func TestAMonitorIsMadeWhereItsCRDIsInstalled(t *testing.T) {
	withOperator(t, []typed.Resource{monitorResource}, []typed.Object{newSecret()}, func(f fixture) {
		monitor, err := f.cs.Dynamic().Resource(monitorResource).Namespace("default").Get(f.Context(), "shop", rest.GetOptions{})
		require.NoError(f, err)
		assert.Equal(f, "Site", metav1.GetControllerOf(monitor).Kind)
	})
}

func TestASiteStaysUntilItIsOutOfTheDirectory(t *testing.T) {
	withOperator(t, nil, []typed.Object{newSecret()}, func(f fixture) {
		require.Equal(f, map[string]string{"shop.default": "http://shop.default.svc"}, f.directory())
		mend := f.server.Intercept(func(_ context.Context, r fake.Request) error {
			if r.Resource == "configmaps" {
				return assert.AnError
			}
			return nil
		})
		require.NoError(f, f.sites.Delete(f.Context(), "shop", rest.DeleteOptions{}))
		require.Equal(f, "RollingOut", f.ready().Reason)

		mend()
		time.Sleep(10 * time.Minute)
		_, err := f.sites.Get(f.Context(), "shop", rest.GetOptions{})
		assert.True(f, apierrors.IsNotFound(err), "%v", err)
		assert.Empty(f, f.directory())
	})
}
