package verbs_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	appsclient "github.com/kubeskiff/skiff/clientset/typed/apps/v1"
	coreclient "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/internal/testing/samples"
	"github.com/kubeskiff/skiff/rest"
)

var me = rest.ApplyOptions{FieldManager: "me"}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func TestStringDataThatIsNoLongerAppliedIsRemoved(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		ctx, client, namespace := t.Context(), clustertest.ClientFor(t, cfg), clustertest.NamespaceOn(t, cfg)
		secrets, dyn := coreclient.New(client).Secrets(namespace), dynamic.New(client)
		untyped := func(name, key string) *unstructured.Unstructured {
			return &unstructured.Unstructured{Object: map[string]any{
				"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": name, "namespace": namespace},
				"data": map[string]any{"both": "eA==", "bytes": "eA=="}, "stringData": map[string]any{key: "text", "both": ""},
			}}
		}
		for name, apply := range map[string]func(name, key string) error{
			"typed": func(name, key string) error {
				return errorOf(secrets.Apply(ctx, &corev1.Secret{
					ObjectMeta: named(name), Data: map[string][]byte{"both": {'x'}, "bytes": {'x'}}, StringData: map[string]string{key: "text", "both": ""},
				}, me))
			},
			"unstructured": func(name, key string) error {
				return errorOf(dyn.Resource(coreclient.SecretResource).Apply(ctx, untyped(name, key), me))
			},
			"manifest": func(name, key string) error {
				return errorOf(dyn.Apply(ctx, []dynamic.Manifest{{Object: untyped(name, key)}}, dynamic.ApplyOptions{FieldManager: "me"}))
			},
		} {
			require.NoError(t, apply(name, "old"))
			require.NoError(t, apply(name, "new"))
			got := map[string]string{}
			for key, value := range must(secrets.Get(ctx, name, rest.GetOptions{})).Data {
				got[key] = string(value)
			}
			require.Equal(t, map[string]string{"new": "text", "both": "", "bytes": "x"}, got, name)
		}
	})
}

func TestAServiceAccountThatIsNoLongerAppliedIsRemoved(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		deployments := appsclient.New(clustertest.ClientFor(t, cfg)).Deployments(clustertest.NamespaceOn(t, cfg))
		for _, step := range []struct{ name, alias string }{{name: "admin"}, {}, {alias: "a"}, {alias: "b"}, {}} {
			web := webDeployment()
			web.Spec.Template.Spec.ServiceAccountName, web.Spec.Template.Spec.DeprecatedServiceAccount = step.name, step.alias
			require.Equal(t, step.name+step.alias, must(deployments.Apply(t.Context(), web, me)).Spec.Template.Spec.ServiceAccountName)
		}
	})
}

func TestAPodsAppliedAddressCanChange(t *testing.T) {
	pods := coreclient.New(clustertest.Client(t)).Pods(clustertest.Namespace(t))
	must(pods.Apply(t.Context(), &corev1.Pod{ObjectMeta: named("web"), Spec: webDeployment().Spec.Template.Spec}, me))
	for _, step := range []struct {
		status corev1.PodStatus
		want   string
	}{
		{corev1.PodStatus{PodIPs: []corev1.PodIP{{IP: "192.0.2.1"}}}, "192.0.2.1"},
		{corev1.PodStatus{PodIPs: []corev1.PodIP{{IP: "192.0.2.2"}}}, "192.0.2.2"},
		{corev1.PodStatus{PodIP: "192.0.2.3"}, "192.0.2.3"},
		{corev1.PodStatus{Message: "gone"}, ""},
	} {
		require.Equal(t, step.want, must(pods.ApplyStatus(t.Context(), &corev1.Pod{ObjectMeta: named("web"), Status: step.status}, me)).Status.PodIP)
	}
}

func TestAnyStringArrivesThroughApplyAsThroughCreate(t *testing.T) {
	lamps := lampsOn(t, clustertest.Client(t))
	namespace := lamps.Collection().Namespace
	untyped := dynamic.New(clustertest.Client(t)).Resource(lamps.Collection().Resource).Namespace(namespace)
	ctx, dry := t.Context(), []string{metav1.DryRunAll}
	rapid.Check(t, func(t *rapid.T) {
		notes := rapid.MapOfN(samples.Text(), samples.Text(), 1, 6).Draw(t, "notes")
		desk := &lamp{ObjectMeta: named("desk"), Notes: notes}
		require.Equal(t, notes, must(lamps.Create(ctx, desk, rest.CreateOptions{DryRun: dry})).Notes)
		require.Equal(t, notes, must(lamps.Apply(ctx, desk, rest.ApplyOptions{FieldManager: "me", DryRun: dry})).Notes)

		obj := &unstructured.Unstructured{Object: map[string]any{"notes": notes}}
		obj.SetName("desk")
		got, _, _ := unstructured.NestedStringMap(must(untyped.Apply(ctx, obj, rest.ApplyOptions{FieldManager: "me", DryRun: dry})).Object, "notes")
		require.Equal(t, notes, got)
	})
}

func TestAStringArrivesInYAML(t *testing.T) {
	cfg, namespace := clustertest.Config(t), clustertest.Namespace(t)
	cfg.ContentType = rest.ContentTypeYAML
	sent := &corev1.ConfigMap{ObjectMeta: named("a"), Data: map[string]string{"text": "a \u2028 b"}}
	must(coreclient.New(clustertest.ClientFor(t, cfg)).ConfigMaps(namespace).Create(t.Context(), sent, rest.CreateOptions{}))
	require.Equal(t, sent.Data, must(coreclient.New(clustertest.Client(t)).ConfigMaps(namespace).Get(t.Context(), "a", rest.GetOptions{})).Data)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }
