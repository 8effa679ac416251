package verbs_test

import (
	"io"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset/typed"
	appsclient "github.com/kubeskiff/skiff/clientset/typed/apps/v1"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

// wiretap notes the requests of a client.
type wiretap struct {
	next http.RoundTripper

	mu      sync.Mutex
	methods []string
	body    string // the last
}

func tapped(t *testing.T, cfg *rest.Config) (*rest.Client, *wiretap) {
	tap := &wiretap{}
	cfg.WrapTransport = func(next http.RoundTripper) http.RoundTripper { tap.next = next; return tap }
	return clustertest.ClientFor(t, cfg), tap
}

func (w *wiretap) RoundTrip(r *http.Request) (*http.Response, error) {
	w.mu.Lock()
	w.methods = append(w.methods, r.Method)
	if r.GetBody != nil {
		body, _ := r.GetBody()
		data, _ := io.ReadAll(body)
		w.body = string(data)
	}
	w.mu.Unlock()
	return w.next.RoundTrip(r)
}

// take returns the methods since the last call.
func (w *wiretap) take() (methods []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	methods, w.methods = w.methods, nil
	return methods
}

func webDeployment() *appsv1.Deployment {
	labels := map[string]string{"app": "web"}
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(3)), Paused: true, Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web"}}},
		},
	}}
}

func TestApplySendsOnlyWhatWasSet(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		ctx, namespace := t.Context(), clustertest.NamespaceOn(t, cfg)
		client, tap := tapped(t, cfg)
		deployments := appsclient.New(client).Deployments(namespace)
		first, err := deployments.Apply(ctx, webDeployment(), rest.ApplyOptions{FieldManager: "owner"})
		require.NoError(t, err)
		again, err := deployments.Apply(ctx, webDeployment(), rest.ApplyOptions{FieldManager: "owner"})
		require.NoError(t, err)
		require.Equal(t, first, again)

		part := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web", Labels: map[string]string{"team": "a"}}}
		got, err := deployments.Apply(ctx, part, rest.ApplyOptions{FieldManager: "guest"})
		require.NoError(t, err)
		require.JSONEq(t, `{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "labels": {"team": "a"}}}`, tap.body)
		require.Equal(t, first.Spec, got.Spec)
		require.Empty(t, part.Kind, "the caller's object is not changed")

		part.Spec.Replicas = new(int32(0))
		opts := rest.ApplyOptions{FieldManager: "guest", Zero: []string{"spec.paused"}}
		_, err = deployments.Apply(ctx, part, opts)
		require.True(t, apierrors.IsConflict(err), err)
		require.Regexp(t, `(?s)"owner".*\.spec\.paused.*\.spec\.replicas.*Force`, err.Error())

		opts.Force = true
		got, err = deployments.Apply(ctx, part, opts)
		require.NoError(t, err)
		require.Zero(t, *got.Spec.Replicas)
		require.False(t, got.Spec.Paused)
	})
}

func TestStatusAndScaleCanBeApplied(t *testing.T) {
	ctx, opts := t.Context(), rest.ApplyOptions{FieldManager: "guest", Force: true}
	deployments := appsclient.New(clustertest.Client(t)).Deployments(clustertest.Namespace(t))
	_, err := deployments.Create(ctx, webDeployment(), rest.CreateOptions{})
	require.NoError(t, err)

	_, err = deployments.ApplyScale(ctx, "web", &autoscalingv1.Scale{}, opts)
	require.NoError(t, err)
	got, err := deployments.ApplyStatus(ctx, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Status: appsv1.DeploymentStatus{Replicas: 2}}, opts)
	require.NoError(t, err)
	require.Zero(t, *got.Spec.Replicas)
	require.EqualValues(t, 2, got.Status.Replicas)

	_, err = deployments.ApplyScale(ctx, "web", must(deployments.GetScale(ctx, "web", rest.GetOptions{})), opts)
	require.NoError(t, err, "a Scale that was read can be applied")
	_, err = deployments.ApplyScale(ctx, "web", &autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{Name: "other"}}, opts)
	require.ErrorContains(t, err, `named "other"`)
}

func TestAFaultyApplyIsRefusedBeforeAnyRequest(t *testing.T) {
	client, tap := tapped(t, clustertest.Config(t))
	deployments, opts := appsclient.New(client).Deployments("default"), rest.ApplyOptions{FieldManager: "me"}
	wasRead := webDeployment()
	wasRead.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "other"}}
	for want, obj := range map[string]*appsv1.Deployment{"Modify": wasRead, "nil": nil, "name is empty": {}} {
		_, err := deployments.Apply(t.Context(), obj, opts)
		require.ErrorContains(t, err, want)
	}
	_, err := deployments.Apply(t.Context(), webDeployment(), rest.ApplyOptions{})
	require.ErrorContains(t, err, "FieldManager")
	_, err = deployments.ApplyScale(t.Context(), "web", nil, opts)
	require.ErrorContains(t, err, "nil")
	require.Empty(t, tap.take())
}

// lamp is a custom kind. Its schema also has "extra" and each bulb's watts.
type lamp struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Level   int    `json:"level"`
		Plugged bool   `json:"plugged"`
		Bulbs   []bulb `json:"bulbs"`
	} `json:"spec"`
	Notes map[string]string `json:"notes,omitempty"`
}

type bulb struct {
	Socket int  `json:"socket"`
	Lit    bool `json:"lit"`
}

func lampsOn(t *testing.T, client *rest.Client) typed.Client[*lamp] {
	clustertest.InstallCRD(t, clustertest.Config(t), `
metadata: {name: lamps.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Lamp, plural: lamps}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          extra: {type: string}
          notes: {type: object, additionalProperties: {type: string}}
          spec:
            type: object
            required: [level]
            properties:
              level: {type: integer}
              plugged: {type: boolean, default: true}
              bulbs:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [socket]
                items:
                  type: object
                  required: [socket]
                  properties: {socket: {type: integer}, lit: {type: boolean}, watts: {type: integer}}`)
	resource := typed.Resource{Group: "example.com", Version: "v1", Kind: "Lamp", Plural: "lamps", Namespaced: true}
	return typed.For[*lamp](client, resource).Namespace(clustertest.Namespace(t))
}

func TestApplyOfACustomKindKeepsItsRequiredZeros(t *testing.T) {
	got, err := lampsOn(t, clustertest.Client(t)).Apply(t.Context(), &lamp{ObjectMeta: metav1.ObjectMeta{Name: "desk"}}, rest.ApplyOptions{FieldManager: "me"})
	require.NoError(t, err)
	require.False(t, got.Spec.Plugged, "the schema's default is true")
}
