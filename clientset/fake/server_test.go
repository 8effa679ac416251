package fake_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	authenticationv1 "k8s.io/api/authentication/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/clientset/fake/internal/catalog"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "web", Name: name} }

func configMap(name string) *corev1.ConfigMap { return &corev1.ConfigMap{ObjectMeta: named(name)} }

func TestEveryStoredKindCanBeWrittenAndRead(t *testing.T) {
	for _, kind := range catalog.Kinds() {
		if !slices.Contains(kind.Verbs, "watch") || kind.Kind == "CustomResourceDefinition" || kind.Kind == "APIService" {
			continue // not stored, or named after a spec
		}
		resource := typed.Resource{Group: kind.Group, Version: kind.Version, Kind: kind.Kind, Plural: kind.Plural, Namespaced: kind.Namespaced}
		t.Run(resource.GroupVersionKind().String(), func(t *testing.T) {
			ctx, s := t.Context(), fake.NewServer(t)
			client := typed.For[*unstructured.Unstructured](s.Clientset().REST(), resource)
			if kind.Namespaced {
				client = client.Namespace("web")
			}
			seeded := kind.New().(typed.Object)
			first, second := "first", "second"
			switch kind.Kind {
			case "IPAddress":
				first, second = "10.0.0.1", "10.0.0.2"
			case "StorageVersion":
				first, second = "apps.first", "apps.second"
			}
			seeded.SetName(first)
			seeded.SetNamespace("web")
			require.NoError(t, s.Add(seeded))

			obj := &unstructured.Unstructured{}
			obj.SetName(second)
			obj, err := client.Create(ctx, obj, rest.CreateOptions{})
			require.NoError(t, err)
			same, err := client.Update(ctx, obj, rest.UpdateOptions{})
			require.NoError(t, err)
			require.Equal(t, obj, same, "a no-op")
			_, err = client.Patch(ctx, first, types.StrategicMergePatchType, []byte(`{"metadata":{"labels":{"a":"b"}}}`), rest.PatchOptions{})
			require.NoError(t, err)
			list, err := client.List(ctx, rest.ListOptions{LabelSelector: "a=b"})
			require.NoError(t, err)
			require.Len(t, list.Items, 1)

			intent := &unstructured.Unstructured{}
			intent.SetName(second)
			intent.SetLabels(map[string]string{"c": "d"})
			obj, err = client.Apply(ctx, intent, rest.ApplyOptions{FieldManager: "me"})
			if err != nil {
				require.ErrorContains(t, err, "has no schema")
				require.False(t, kind.Version == "v1" || kind.Version == "v2", "a stable kind has a schema")
			} else {
				require.Equal(t, "me", obj.GetManagedFields()[0].Manager)
			}
			require.NoError(t, client.Delete(ctx, second, rest.DeleteOptions{}))
		})
	}
}

type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct{ Size int64 } `json:"spec"`
	Status            struct{ Ready bool } `json:"status"`
}

var widgetResource = typed.Resource{Group: "example.com", Version: "v1", Kind: "Widget", Plural: "widgets", Namespaced: true}

func TestCustomResourceHasTheStatusSubresource(t *testing.T) {
	ctx := t.Context()
	widgets := typed.For[*Widget](fake.NewServer(t, widgetResource).Clientset().REST(), widgetResource).Namespace("web")
	w := &Widget{ObjectMeta: named("a")}
	w.Spec.Size, w.Status.Ready = 1<<62+1, true
	w, err := widgets.Apply(ctx, w, rest.ApplyOptions{FieldManager: "me"})
	require.NoError(t, err)
	require.False(t, w.Status.Ready)

	w.Spec.Size, w.Status.Ready = 2, true
	w, err = widgets.UpdateStatus(ctx, w, rest.UpdateOptions{})
	require.NoError(t, err)
	require.True(t, w.Status.Ready)
	require.Equal(t, int64(1<<62+1), w.Spec.Size)

	_, err = typed.For[*Widget](fake.NewClientset(t).REST(), widgetResource).List(ctx, rest.ListOptions{})
	require.ErrorIs(t, err, rest.ErrNotServed)
	_, err = fake.Start(typed.Resource{Kind: "Widget"})
	require.ErrorContains(t, err, "needs a Version")
}

func TestEveryEncodingWorks(t *testing.T) {
	for _, contentType := range []string{rest.ContentTypeJSON, rest.ContentTypeYAML, rest.ContentTypeProtobuf} {
		cfg := fake.NewServer(t).Config()
		cfg.ContentType = contentType
		cs, err := clientset.NewForConfig(cfg)
		require.NoError(t, err)
		defer cs.Close()
		sent := &corev1.ConfigMap{ObjectMeta: named("a"), Data: map[string]string{"yes": "no"}}
		_, err = cs.CoreV1().ConfigMaps("web").Create(t.Context(), sent, rest.CreateOptions{})
		require.NoError(t, err, contentType)
		list, err := cs.CoreV1().ConfigMaps("").List(t.Context(), rest.ListOptions{})
		require.NoError(t, err, contentType)
		require.Equal(t, sent.Data, list.Items[0].Data)
	}
}

func TestWhatItCannotAnswerNamesTestcluster(t *testing.T) {
	ctx := t.Context()
	cs := fake.NewClientset(t, &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: named("a")}, pod("a"))
	_, err := cs.AuthenticationV1().TokenReviews().Create(ctx, &authenticationv1.TokenReview{}, rest.CreateOptions{})
	require.ErrorContains(t, err, "testcluster")
	for _, path := range []string{
		"/apis/autoscaling/v1/horizontalpodautoscalers",
		"/api/v1/componentstatuses",
		"/api/v1/namespaces/web/pods/a/proxy/healthz",
		"/api/v1/namespaces/web/pods/a/portforward",
		"/api/v1/namespaces/web/pods/a/log",
		"/api/v1/namespaces/web/pods/a/exec",
		"/openapi/v2",
		"/metrics",
	} {
		_, err := cs.REST().Read(ctx, rest.Request{Path: path})
		require.ErrorContains(t, err, "testcluster", path)
	}
}

func TestOversizedRequestsAreRefused(t *testing.T) {
	configMaps := fake.NewClientset(t, configMap("a")).CoreV1().ConfigMaps("web")
	_, err := configMaps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: named("b"), Data: map[string]string{"k": strings.Repeat("v", 3<<20)}}, rest.CreateOptions{})
	require.True(t, apierrors.IsRequestEntityTooLargeError(err), err)

	doubling := `[{"op":"add","path":"/x","value":["` + strings.Repeat("v", 1<<20) + `"]}` + strings.Repeat(`,{"op":"copy","from":"/x","path":"/x/-"}`, 40) + "]"
	_, err = configMaps.Patch(t.Context(), "a", types.JSONPatchType, []byte(doubling), rest.PatchOptions{})
	require.ErrorContains(t, err, "too large")
}

func TestConcurrentWritersLoseNoUpdate(t *testing.T) {
	configMaps := fake.NewClientset(t, &corev1.ConfigMap{ObjectMeta: named("a"), Data: map[string]string{"tally": ""}}).CoreV1().ConfigMaps("web")
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for done := 0; done < 10; {
				cm, err := configMaps.Get(t.Context(), "a", rest.GetOptions{})
				if !assert.NoError(t, err) {
					return
				}
				cm.Data["tally"] += "|"
				_, err = configMaps.Update(t.Context(), cm, rest.UpdateOptions{})
				if !apierrors.IsConflict(err) {
					assert.NoError(t, err)
					done++
				}
			}
		})
	}
	writers.Wait()
	cm, err := configMaps.Get(t.Context(), "a", rest.GetOptions{})
	require.NoError(t, err)
	require.Len(t, cm.Data["tally"], 40)
}

func TestBookmarksComeOnlyFromAWatchCacheThatHasMoved(t *testing.T) {
	for name, c := range map[string]struct {
		resource  string
		written   typed.Object
		bookmarks int
	}{
		"one a minute and one at the end":  {"configmaps", configMap("b"), 3},
		"none while the resource is quiet": {"secrets", configMap("b"), 0},
		"none for Events":                  {"events", &corev1.Event{ObjectMeta: named("b")}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, start, reply := fake.NewServer(t), time.Now(), httptest.NewRecorder()
				require.NoError(t, s.Add(&corev1.Secret{ObjectMeta: named("a")}))
				time.AfterFunc(time.Second, func() { assert.NoError(t, s.Add(c.written)) })
				const query = "?watch=1&resourceVersion=5&allowWatchBookmarks=true&timeoutSeconds=150&labelSelector=no%3Dmatch"
				s.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/api/v1/"+c.resource+query, nil))
				require.Equal(t, 150*time.Second, time.Since(start))
				require.Equal(t, c.bookmarks, strings.Count(reply.Body.String(), "BOOKMARK"))
			})
		})
	}
}

func TestCloseEndsEverything(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	s, err := fake.Start()
	require.NoError(t, err)
	url, err := s.Listen()
	require.NoError(t, err)
	watch, err := http.Get(url + "/api/v1/pods?watch=1")
	require.NoError(t, err)
	defer watch.Body.Close()
	client := &http.Client{Transport: s.Config().Transport}
	unread, err := client.Get(s.Config().Host + "/api/v1/namespaces?watch=1")
	require.NoError(t, err)
	defer unread.Body.Close()

	s.Close()
	s.Close()
	_, err = io.ReadAll(watch.Body)
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		require.NoError(t, err)
	}
	_, err = client.Get(s.Config().Host + "/version")
	require.ErrorContains(t, err, "closed")
	_, err = s.Listen()
	require.ErrorContains(t, err, "closed")
}

// startAndSync is the whole life of a server with one informer.
func startAndSync(t testing.TB) {
	s, err := fake.Start()
	require.NoError(t, err)
	defer s.Close()
	require.NoError(t, s.Add(pod("a")))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	lister, err := informers.Start(ctx, s.Clientset().CoreV1().Pods(""), informers.Options{}).Lister(ctx)
	require.NoError(t, err)
	require.Equal(t, 1, lister.Len())
}

// Allocations stand in for time, which a loaded machine distorts. A server and
// an informer take about 900, as long as servers share their kinds and schemas.
func TestALaterServerIsCheapAndLeavesNothingRunning(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	require.Less(t, testing.AllocsPerRun(20, func() { startAndSync(t) }), 2000.0)
}

func BenchmarkServerWithSyncedInformer(b *testing.B) {
	startAndSync(b)
	for b.Loop() {
		startAndSync(b)
	}
}

func TestAPluralIsNeverGuessed(t *testing.T) {
	gateway := typed.Resource{Group: "example.com", Version: "v1", Kind: "Gateway", Plural: "gateways"}
	chaos := typed.Resource{Group: "example.com", Version: "v1", Kind: "Chaos", Plural: "chaos"}
	s := fake.NewServer(t, gateway)
	require.NoError(t, s.AddYAML(strings.NewReader(`
{apiVersion: example.com/v1, kind: Gateway, metadata: {name: a}}
---
{apiVersion: example.com/v1, kind: Chaos, metadata: {name: a}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: chaos.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Chaos, plural: chaos}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`)))
	get := func(r typed.Resource) error {
		_, err := typed.For[*unstructured.Unstructured](s.Clientset().REST(), r).Get(t.Context(), "a", rest.GetOptions{})
		return err
	}
	for guess, resource := range map[string]typed.Resource{"gatewaies": gateway, "chaoses": chaos} {
		require.NoError(t, get(resource))
		resource.Plural = guess
		require.ErrorIs(t, get(resource), rest.ErrNotServed)
	}
}
