package dynamic_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

const (
	gadget = `
---
{apiVersion: NS.example.com/v1, kind: Gadget, metadata: {name: g, namespace: NS}, spec: {size: 1}}`
	gadgetCRD = `
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.NS.example.com}
spec:
  group: NS.example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {size: {type: integer}}}
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}`
	deployment = `
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: NS}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: web}]}`
	settings = `
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: NS}, data: {mode: fast}}`
	claim = `
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: NS}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	namespace = `
---
{apiVersion: v1, kind: Namespace, metadata: {name: NS}}`

	// shop has each object before what it needs.
	shop = gadget + deployment + settings + gadgetCRD + namespace
)

var asTester = dynamic.ApplyOptions{FieldManager: "tester"}

var namesUsed atomic.Int32

func unusedName() string { return fmt.Sprintf("shop-%04d", namesUsed.Add(1)) }

func outcomes(results []dynamic.Result) string {
	var words []string
	for _, r := range results {
		words = append(words, string(r.Outcome))
	}
	return strings.Join(words, " ")
}

func mustApply(t *testing.T, dyn *dynamic.Client, ns, text string, opts dynamic.ApplyOptions) []dynamic.Result {
	t.Helper()
	results, err := dyn.Apply(t.Context(), manifests(t, ns, text), opts)
	require.NoError(t, err)
	return results
}

func exists(t *testing.T, dyn *dynamic.Client, resource, ns, name string) bool {
	t.Helper()
	client, err := dyn.ResourceFor(t.Context(), resource)
	require.NoError(t, err)
	_, err = client.Namespace(ns).Get(t.Context(), name, rest.GetOptions{})
	require.True(t, err == nil || apierrors.IsNotFound(err), err)
	return err == nil
}

func TestManifestsAreAppliedInASafeOrderAndReported(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		dyn, ns := dynamic.New(clustertest.ClientFor(t, cfg)), unusedName()
		dry := dynamic.ApplyOptions{FieldManager: "tester", DryRun: true}
		require.Equal(t, "created created created created created", outcomes(mustApply(t, dyn, ns, shop, dry)))
		require.False(t, exists(t, dyn, "namespaces", "", ns))

		var order []string
		watched := dynamic.ApplyOptions{FieldManager: "tester", Progress: func(r dynamic.Result) { order = append(order, r.Resource.Kind) }}
		require.Equal(t, "created created created created created", outcomes(mustApply(t, dyn, ns, shop, watched)))
		require.Equal(t, []string{"ConfigMap", "Deployment", "Gadget"}, order[2:])
		require.Equal(t, "unchanged unchanged unchanged unchanged unchanged", outcomes(mustApply(t, dyn, ns, shop, asTester)))

		edited := strings.Replace(shop, "mode: fast", "mode: slow", 1)
		for _, opts := range []dynamic.ApplyOptions{dry, asTester} {
			require.Equal(t, "unchanged unchanged changed unchanged unchanged", outcomes(mustApply(t, dyn, ns, edited, opts)))
		}

		// An object may use a field that its CRD gains in the same call.
		grown := strings.NewReplacer("size: 1", "size: 1, hue: 2", "{size: {", "{hue: {type: integer}, size: {").Replace(gadget + gadgetCRD)
		require.Equal(t, "changed changed", outcomes(mustApply(t, dyn, ns, grown, asTester)))
	})
}

func TestManyObjectsOfAKindAreReportedOneByOne(t *testing.T) {
	dyn, ns := dynamic.New(clustertest.Client(t)), clustertest.Namespace(t)
	numbered := func(from, to int, mode string) (text string) {
		for i := from; i < to; i++ {
			text += strings.NewReplacer("settings", fmt.Sprintf("c%02d", i), "fast", mode).Replace(settings)
		}
		return text
	}
	mustApply(t, dyn, ns, numbered(0, 4, "fast"), asTester)
	require.Equal(t, "unchanged unchanged changed changed created", outcomes(mustApply(t, dyn, ns, numbered(0, 2, "fast")+numbered(2, 5, "slow"), asTester)))

	// These lie beyond the page that is listed.
	mustApply(t, dyn, ns, numbered(5, 30, "fast"), asTester)
	require.Equal(t, "unchanged unchanged changed created", outcomes(mustApply(t, dyn, ns, numbered(27, 29, "fast")+numbered(29, 31, "slow"), asTester)))
}

func TestTheNamespaceOptionFillsInAndManifestsStayAsTheyWere(t *testing.T) {
	dyn, ns := dynamic.New(clustertest.Client(t)), clustertest.Namespace(t)
	const text = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: NS}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS, namespace: stray}}`
	given := manifests(t, ns, text)
	results, err := dyn.Apply(t.Context(), given, dynamic.ApplyOptions{FieldManager: "tester", Namespace: ns})
	require.NoError(t, err)
	require.Equal(t, []string{"configmap/a in " + ns + ": created", "clusterrole.rbac.authorization.k8s.io/" + ns + ": created"}, lines(results))
	require.Equal(t, manifests(t, ns, text), given)
}

func TestNothingIsWrittenIfAnyManifestIsFaulty(t *testing.T) {
	dyn, ns := dynamic.New(clustertest.Client(t)), unusedName()
	for bad, want := range map[string]string{
		gadget: `find kind "Gadget"`,
		"\n---\n{apiVersion: v1, kind: Pod, metadata: {generateName: a}}":                        "the Pod has no metadata.name",
		"\n---\n{apiVersion: v1, kind: Pod, metadata: {name: a/b}}":                              `"a/b"`,
		"\n---\n{apiVersion: v1, kind: Pod, metadata: {name: a, managedFields: [{manager: m}]}}": "managedFields",
		strings.Replace(namespace, "NS", "NS, labels: {a: b}", 1):                                "has other content in app.yaml:3",
	} {
		results, err := dyn.Apply(t.Context(), manifests(t, ns, namespace+bad), asTester)
		require.ErrorContains(t, err, "app.yaml:5: document 2: ")
		require.ErrorContains(t, err, want)
		require.Nil(t, results)
	}
	_, err := dyn.Apply(t.Context(), manifests(t, ns, namespace), dynamic.ApplyOptions{})
	require.ErrorContains(t, err, "FieldManager")
	require.False(t, exists(t, dyn, "namespaces", "", ns))
}

func TestAfterAFailureTheResultsSayWhatWasApplied(t *testing.T) {
	dyn, ns := dynamic.New(clustertest.Client(t)), unusedName()
	invalid := strings.Replace(settings, "settings", "Not_Valid", 1)
	results, err := dyn.Apply(t.Context(), manifests(t, ns, invalid+settings+deployment+namespace), asTester)
	require.True(t, apierrors.IsInvalid(err), err)
	require.ErrorContains(t, err, "app.yaml:3: document 1")
	require.Equal(t, "failed created skipped created", outcomes(results))
	require.True(t, exists(t, dyn, "configmaps", ns, "settings"))
	require.False(t, exists(t, dyn, "deployments", ns, "web"))

	results, err = dyn.Apply(t.Context(), manifests(t, ns, strings.Replace(deployment, "replicas", "replcas", 1)), asTester)
	require.ErrorContains(t, err, "replcas")
	require.Equal(t, "failed", outcomes(results), "the server's 500 leaves no doubt here")

	ctx, cancel := context.WithCancel(t.Context())
	results, err = dyn.Apply(ctx, manifests(t, ns, deployment+namespace), dynamic.ApplyOptions{
		FieldManager: "tester", Progress: func(dynamic.Result) { cancel() },
	})
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, "skipped unchanged", outcomes(results))
}

func TestANamespaceThatIsEndingIsWaitedOut(t *testing.T) {
	ctx, dyn, ns := t.Context(), dynamic.New(clustertest.Client(t)), unusedName()
	namespaces := dyn.Resource(mustApply(t, dyn, ns, namespace, asTester)[0].Resource)
	require.NoError(t, namespaces.Delete(ctx, ns, rest.DeleteOptions{}))
	predicted := mustApply(t, dyn, ns, settings+namespace, dynamic.ApplyOptions{FieldManager: "tester", DryRun: true})
	require.Equal(t, "created created", outcomes(predicted))
	require.True(t, predicted[0].Unchecked && predicted[1].Unchecked)

	// No controller runs here, so the test ends it, once Apply has begun to wait.
	finalize := sync.OnceFunc(func() {
		_, err := clustertest.Client(t).Read(ctx, rest.Request{
			Method: "PUT", Path: "/api/v1/namespaces/" + ns + "/finalize", Header: map[string][]string{"Content-Type": {"application/json"}},
			Body: fmt.Appendf(nil, `{"metadata": {"name": %q}}`, ns),
		})
		assert.NoError(t, err)
	})
	waiting := intercepted(t, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.URL.Query().Has("watch") {
			finalize()
		}
		return next.RoundTrip(r)
	})
	require.Equal(t, "created created", outcomes(mustApply(t, waiting, ns, settings+namespace, asTester)))
}

func setStatus(t *testing.T, dyn *dynamic.Client, r dynamic.Result, status map[string]any) {
	t.Helper()
	_, err := dyn.Resource(r.Resource).Namespace(r.Live.GetNamespace()).ModifyStatus(t.Context(), r.Live.GetName(),
		func(obj *unstructured.Unstructured) error { obj.Object["status"] = status; return nil }, rest.UpdateOptions{})
	assert.NoError(t, err)
}
