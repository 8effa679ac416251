package dynamic_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/discovery"
	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func asSet(ns string) dynamic.ApplyOptions {
	return dynamic.ApplyOptions{FieldManager: "tester", Namespace: ns, Prune: dynamic.PruneOptions{Set: "shop"}}
}

func configMaps(names ...string) (text string) {
	for _, name := range names {
		text += strings.Replace(settings, "settings", name, 1)
	}
	return text
}

func parentOf(t *testing.T, dyn *dynamic.Client, ns string) (dynamic.ResourceClient, *unstructured.Unstructured) {
	t.Helper()
	secrets, err := dyn.ResourceFor(t.Context(), "secrets")
	require.NoError(t, err)
	parent, err := secrets.Namespace(ns).Get(t.Context(), "shop", rest.GetOptions{})
	require.NoError(t, err)
	return secrets.Namespace(ns), parent
}

func TestASetEndsAsOnePrunedByKubectl(t *testing.T) {
	dyn, ns := dynamic.New(clustertest.Client(t)), clustertest.Namespace(t)
	k := kubectlFor(t, clustertest.Cluster(t), clustertest.Namespace(t))
	const (
		account = "\n---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}"
		command = "apply --server-side --validate=false --field-manager tester --prune --applyset shop -f -"
	)
	for _, text := range []string{configMaps("a", "b") + deployment, configMaps("b", "c") + account, deployment} {
		k.run(text, command)
		mustApply(t, dyn, ns, text, asSet(ns))
		require.Equal(t, stored(t, dyn, k.namespace, "cm", "deploy", "sa"), stored(t, dyn, ns, "cm", "deploy", "sa"))

		_, theirs := parentOf(t, dyn, k.namespace)
		_, ours := parentOf(t, dyn, ns)
		want := theirs.GetAnnotations()
		want["applyset.kubernetes.io/tooling"] = "skiff/v1"
		require.Equal(t, want, ours.GetAnnotations())
	}

	_, err := dyn.Apply(t.Context(), manifests(t, k.namespace, settings), asSet(k.namespace))
	require.ErrorContains(t, err, "is a set of the tool kubectl/")
	require.False(t, exists(t, dyn, "configmaps", k.namespace, "settings"))
	out, _ := kubectlFor(t, clustertest.Cluster(t), ns).try(settings, command)
	require.Contains(t, out, `managed by tooling "skiff"`)

	// Given the tool's name, Skiff accepts the ID that kubectl worked out, and looks for its list.
	k.run("", "annotate secret shop --overwrite applyset.kubernetes.io/tooling=skiff/v1")
	_, err = dyn.Apply(t.Context(), manifests(t, k.namespace, settings), asSet(k.namespace))
	require.ErrorContains(t, err, "damaged list of members")
}

func TestPruningDeletesOnlyWhatTheSetAppliedAndStillHas(t *testing.T) {
	ctx, dyn, ns := t.Context(), dynamic.New(clustertest.Client(t)), clustertest.Namespace(t)
	first := mustApply(t, dyn, ns, configMaps("adopted", "gone", "left", "moved", "replaced", "stays"), asSet(ns))
	client := dyn.Resource(first[0].Resource).Namespace(ns)
	must := func(_ any, err error) { t.Helper(); require.NoError(t, err) }

	must(client.Modify(ctx, "adopted", func(obj *unstructured.Unstructured) error {
		obj.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Site", Name: "blog", UID: "1", Controller: new(true)}})
		return nil
	}, rest.UpdateOptions{}))
	require.NoError(t, client.Delete(ctx, "gone", rest.DeleteOptions{}))
	require.NoError(t, client.Delete(ctx, "replaced", rest.DeleteOptions{}))
	for _, name := range []string{"copy", "replaced"} { // with the label, and even the managedFields
		twin := first[0].Live.DeepCopy()
		twin.SetName(name)
		twin.SetResourceVersion("")
		must(client.Create(ctx, twin, rest.CreateOptions{}))
	}
	other := asSet(ns)
	other.Prune.Set = "configmaps/other"
	_, err := dyn.Apply(ctx, manifests(t, ns, configMaps("moved")), other)
	require.ErrorContains(t, err, "belongs to another set")
	other.Force = true
	mustApply(t, dyn, ns, configMaps("moved"), other)

	dry := asSet(ns)
	dry.DryRun = true
	for _, opts := range []dynamic.ApplyOptions{dry, asSet(ns)} {
		require.Equal(t, "unchanged kept absent deleted kept kept", outcomes(mustApply(t, dyn, ns, configMaps("stays"), opts)))
	}
	require.Equal(t, []string{"ConfigMap/adopted", "ConfigMap/copy", "ConfigMap/moved", "ConfigMap/other", "ConfigMap/replaced", "ConfigMap/stays"},
		slices.Sorted(maps.Keys(stored(t, dyn, ns, "cm"))))
}

func TestAnObjectThatIsAdoptedDuringItsPruningStays(t *testing.T) {
	direct, ns := dynamic.New(clustertest.Client(t)), clustertest.Namespace(t)
	client := direct.Resource(mustApply(t, direct, ns, configMaps("a", "b"), asSet(ns))[0].Resource).Namespace(ns)
	dyn := intercepted(t, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method == http.MethodDelete {
			const adopt = `{"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": "1", "controller": true}]}}`
			if _, err := client.Patch(r.Context(), "b", types.MergePatchType, []byte(adopt), rest.PatchOptions{}); err != nil {
				return nil, err
			}
		}
		return next.RoundTrip(r)
	})
	require.Equal(t, "unchanged kept", outcomes(mustApply(t, dyn, ns, configMaps("a"), asSet(ns))))
}

func TestNothingIsPrunedAfterAFailureOrForNoInput(t *testing.T) {
	ctx, dyn, ns := t.Context(), dynamic.New(clustertest.Client(t)), clustertest.Namespace(t)
	mustApply(t, dyn, ns, settings, asSet(ns))
	_, err := dyn.Apply(ctx, nil, asSet(ns))
	require.ErrorIs(t, err, dynamic.ErrNoObjects)
	results, err := dyn.Apply(ctx, manifests(t, ns, configMaps("Not_Valid", "new")), asSet(ns))
	require.Error(t, err)
	require.Equal(t, "failed created", outcomes(results))

	overtaken := asSet(ns)
	overtaken.Progress = func(dynamic.Result) { mustApply(t, dyn, ns, configMaps("settings", "new"), asSet(ns)) }
	_, err = dyn.Apply(ctx, manifests(t, ns, configMaps("new")), overtaken)
	require.ErrorContains(t, err, "is another run under way?")
	require.True(t, exists(t, dyn, "configmaps", ns, "settings"))

	mustApply(t, dyn, ns, "{apiVersion: v1, kind: Secret, metadata: {name: keys, namespace: NS}}", asTester)
	for set, want := range map[string]string{"keys": "not the parent of a set", "configmaps/fresh": "own parent", "pods/a": "secrets or configmaps", "A b": "not valid"} {
		opts := asSet(ns)
		opts.Prune.Set = set
		_, err = dyn.Apply(ctx, manifests(t, ns, configMaps("fresh")), opts)
		require.ErrorContains(t, err, want)
	}
}

func TestAFailedApplyLeavesTheSetKnowingItsMembers(t *testing.T) {
	ctx, dyn, ns := t.Context(), dynamic.New(clustertest.Client(t)), clustertest.Namespace(t)
	first := mustApply(t, dyn, ns, configMaps("replaced", "stays")+deployment, asSet(ns))
	results, err := dyn.Apply(ctx, manifests(t, ns, configMaps("replaced", "new", "Not_Valid")+deployment), asSet(ns))
	require.Error(t, err)
	require.Equal(t, "unchanged created failed skipped", outcomes(results))

	for _, r := range []dynamic.Result{first[0], first[2]} { // restored with its label, by the same field manager
		var backup strings.Builder
		require.NoError(t, dynamic.WriteYAML(&backup, r.Live))
		require.NoError(t, dyn.Resource(r.Resource).Namespace(ns).Delete(ctx, r.Live.GetName(), rest.DeleteOptions{}))
		mustApply(t, dyn, ns, backup.String(), asTester)
	}
	require.Equal(t, "unchanged deleted kept kept", outcomes(mustApply(t, dyn, ns, configMaps("stays"), asSet(ns))))
}

func TestKindsThatTakeOthersWithThemArePrunedOnlyOnRequest(t *testing.T) {
	dyn, ns := dynamic.New(clustertest.Client(t)), unusedName()
	annex := strings.ReplaceAll(namespace+claim, "NS", "NS-annex")
	opts := asSet(ns)
	mustApply(t, dyn, ns, namespace+settings+gadgetCRD+gadget+annex, opts)
	pruned := func(text string) (report []string) {
		for _, r := range mustApply(t, dyn, ns, text, opts)[strings.Count(text, "---"):] {
			report = append(report, strings.ReplaceAll(r.Live.GetName()+" "+string(r.Outcome), ns, "NS"))
		}
		return report
	}
	allKept := []string{"gadgets.NS.example.com kept", "NS kept", "NS-annex kept", "data kept"}
	require.Equal(t, allKept, pruned(settings+gadget))

	opts.Prune.Namespaces, opts.Prune.CRDs = true, true
	require.Equal(t, allKept, pruned(settings+gadget), "each holds something that stays")

	opts.Prune.Volumes = true
	require.Equal(t, []string{"gadgets.NS.example.com deleted", "g deleted", "NS kept", "NS-annex deleted", "data deleted"}, pruned(settings))
}

func TestAKeptObjectDoesNotGoWithItsNamespaceOrCRD(t *testing.T) {
	dyn, ns := dynamic.New(clustertest.Client(t)), clustertest.Namespace(t)
	annex := func(text string) string { return strings.Replace(text, ": NS}", ": NS-annex}", 1) }
	opts := asSet(ns)
	opts.Prune.Namespaces, opts.Prune.CRDs = true, true
	mustApply(t, dyn, ns, settings+annex(namespace)+gadgetCRD+annex(gadget), opts)
	other := asSet(ns)
	other.Prune.Set, other.Force = "other", true
	moved := mustApply(t, dyn, ns, annex(gadget), other)
	for range 2 {
		require.Equal(t, "unchanged kept kept kept", outcomes(mustApply(t, dyn, ns, settings, opts)))
	}

	_, err := dyn.Delete(t.Context(), []dynamic.Manifest{moved[0].Manifest}, dynamic.DeleteOptions{})
	require.NoError(t, err)
	require.Equal(t, "unchanged deleted absent deleted", outcomes(mustApply(t, dyn, ns, settings, opts)))
}

func TestAMemberStaysInTheSetWhileItsKindIsNotServed(t *testing.T) {
	dyn, ns := dynamic.New(clustertest.Client(t)), clustertest.Namespace(t)
	serve := func(served bool) {
		mustApply(t, dyn, ns, strings.Replace(gadgetCRD, "served: true", fmt.Sprint("served: ", served), 1), asTester)
		require.Eventually(t, func() bool {
			_, err := discovery.New(clustertest.Client(t)).ResourceForKind(t.Context(), schema.GroupVersionKind{Group: ns + ".example.com", Kind: "Gadget"})
			return served == (err == nil)
		}, time.Minute, 20*time.Millisecond)
	}
	serve(true)
	mustApply(t, dyn, ns, settings+gadget, asSet(ns))
	serve(false)
	require.Equal(t, "unchanged kept", outcomes(mustApply(t, dyn, ns, settings, asSet(ns))))
	serve(true)
	require.Equal(t, "unchanged deleted", outcomes(mustApply(t, dyn, ns, settings, asSet(ns))))
}

func TestAPruneStopsAtTheNextStageOnceAnotherRunHasStarted(t *testing.T) {
	dyn, ns := dynamic.New(clustertest.Client(t)), clustertest.Namespace(t)
	all := configMaps("a", "b") + deployment
	mustApply(t, dyn, ns, all, asSet(ns))
	overtaken := asSet(ns)
	overtaken.Progress = func(r dynamic.Result) {
		if r.Resource.Kind == "Deployment" {
			mustApply(t, dyn, ns, all, asSet(ns))
		}
	}
	results, err := dyn.Apply(t.Context(), manifests(t, ns, configMaps("a")), overtaken)
	require.ErrorContains(t, err, "is another run under way?")
	require.Equal(t, "unchanged skipped deleted", outcomes(results))
	require.True(t, exists(t, dyn, "configmaps", ns, "b"))
}

func TestAFirstRunDoesNotOverwriteTheParentOfAnother(t *testing.T) {
	direct, ns := dynamic.New(clustertest.Client(t)), clustertest.Namespace(t)
	otherRun := sync.OnceFunc(func() { mustApply(t, direct, ns, configMaps("theirs"), asSet(ns)) })
	late := intercepted(t, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method != http.MethodGet {
			otherRun()
		}
		return next.RoundTrip(r)
	})
	_, err := late.Apply(t.Context(), manifests(t, ns, settings), asSet(ns))
	require.ErrorContains(t, err, "is another run under way?")
	require.Equal(t, "created deleted", outcomes(mustApply(t, direct, ns, settings, asSet(ns))))
}

func TestAPruneThatIsCutOffAnywhereConverges(t *testing.T) {
	direct := dynamic.New(clustertest.Client(t))
	for cutAfter, finished := int32(1), false; !finished; cutAfter++ {
		for _, last := range []string{configMaps("b", "c") + deployment, configMaps("d")} {
			ns, elsewhere := clustertest.Namespace(t), clustertest.Namespace(t)
			mustApply(t, direct, ns, configMaps("a", "b")+strings.ReplaceAll(deployment, "NS", elsewhere), asSet(ns))

			ctx, kill := context.WithCancel(t.Context())
			var writes atomic.Int32
			doomed := intercepted(t, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
				reply, err := next.RoundTrip(r)
				if err == nil && r.Method != http.MethodGet && writes.Add(1) == cutAfter {
					_ = reply.Body.Close()
					kill()
					return nil, ctx.Err()
				}
				return reply, err
			})
			oneByOne := asSet(ns)
			oneByOne.Concurrency = 1
			_, err := doomed.Apply(ctx, manifests(t, ns, configMaps("b", "c")+deployment), oneByOne)
			finished = ctx.Err() == nil
			require.Equal(t, finished, err == nil, err)
			kill()

			var want []string
			for _, r := range mustApply(t, direct, ns, last, asSet(ns))[:strings.Count(last, "---")] {
				want = append(want, r.Resource.Kind+"/"+r.Live.GetName())
			}
			require.ElementsMatch(t, want, slices.Collect(maps.Keys(stored(t, direct, ns, "cm", "deploy"))), "cut after write %d", cutAfter)
			require.Empty(t, stored(t, direct, elsewhere, "deploy"))
		}
	}
}

// This parent is the first stored format, and must keep working as it is written here.
func TestASetOfTheFirstFormatIsPruned(t *testing.T) {
	dyn := dynamic.New(clustertest.Client(t))
	const id = "applyset-Tx5ef4eUN_wA69wB7Zu03kYGOSgKnQsSJ3Bi14A1-kc-v1"
	mustApply(t, dyn, "first-format", namespace+`
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
  namespace: NS
  labels: {applyset.kubernetes.io/id: `+id+`}
  annotations:
    applyset.kubernetes.io/tooling: skiff/v1
    applyset.kubernetes.io/contains-group-kinds: ConfigMap,Relic.example.com
    applyset.kubernetes.io/additional-namespaces: ""
data:
  members: '{"ConfigMap/NS/old":"","Relic.example.com//r":"5b0c6a0e-0f0e-4c57-9d3b-6a1f3f1c2d4e"}'
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: old, namespace: NS, labels: {applyset.kubernetes.io/part-of: `+id+`}}}`,
		dynamic.ApplyOptions{FieldManager: "tester", Force: true})
	opts := asSet("first-format")
	opts.Prune.Set = "configmaps/shop"
	require.Contains(t, outcomes(mustApply(t, dyn, "first-format", settings, opts)), " deleted absent")
}
