package dynamic_test

import (
	"cmp"
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
)

func conditions(name, status, reason string) []any {
	return []any{map[string]any{"type": name, "status": status, "reason": reason}}
}

func TestWaitReadyFollowsEachObjectToItsEnd(t *testing.T) {
	dyn, ns := dynamic.New(clustertest.Client(t)), unusedName()
	results := mustApply(t, dyn, ns, shop, asTester)

	// The test plays the controllers: each report brings the object's next status.
	rollout := func(n int) map[string]any {
		return map[string]any{"observedGeneration": 1, "replicas": 2, "updatedReplicas": 2, "readyReplicas": n, "availableReplicas": n}
	}
	next := map[string][]map[string]any{
		"g":   {{"conditions": conditions("Ready", "False", "Warming")}, {"conditions": conditions("Ready", "True", "Warm")}},
		"web": {rollout(1), rollout(2)},
	}
	byName, heard := map[string]dynamic.Result{"g": results[0], "web": results[1]}, map[string][]string{}
	err := dyn.WaitReady(t.Context(), results, dynamic.WaitOptions{Progress: func(m dynamic.Manifest, state dynamic.Readiness) {
		name := m.Object.GetName()
		if step := len(heard[name]); step < len(next[name]) {
			setStatus(t, dyn, byName[name], next[name][step])
		}
		heard[name] = append(heard[name], state.Detail)
	}})
	require.NoError(t, err)
	require.Equal(t, map[string][]string{
		"g":   {"its controller has not written a status", "Ready is False: Warming", "ready"},
		"web": {"its controller has not seen the latest change", "1 of 2 pods are available", "ready"},
	}, heard)
}

func TestWaitReadySaysWhyItGaveUp(t *testing.T) {
	dyn, ns := dynamic.New(clustertest.Client(t)), unusedName()
	results := mustApply(t, dyn, ns, shop, asTester)

	dry := mustApply(t, dyn, ns, shop, dynamic.ApplyOptions{FieldManager: "tester", DryRun: true})
	require.NoError(t, dyn.WaitReady(t.Context(), dry, dynamic.WaitOptions{}), "a dry run starts nothing to wait for")

	ctx, cancel := context.WithCancel(t.Context())
	err := dyn.WaitReady(ctx, results, dynamic.WaitOptions{Progress: func(dynamic.Manifest, dynamic.Readiness) { cancel() }})
	require.ErrorIs(t, err, context.Canceled)
	require.ErrorContains(t, err, "deployment.apps/web in "+ns+" is not ready: its controller has not seen")
	require.ErrorContains(t, err, "/g in "+ns+" is not ready")

	setStatus(t, dyn, results[1], map[string]any{"observedGeneration": 1, "conditions": conditions("Progressing", "False", "ProgressDeadlineExceeded")})
	err = dyn.WaitReady(t.Context(), results, dynamic.WaitOptions{})
	require.ErrorContains(t, err, "ProgressDeadlineExceeded")
	require.NotContains(t, err.Error(), "gadget")
}

func TestWaitReadyReadsObjectsThatOthersApplied(t *testing.T) {
	dyn, ns := dynamic.New(clustertest.Client(t)), clustertest.Namespace(t)
	applied := mustApply(t, dyn, ns, deployment, asTester)[0]
	named := dynamic.Result{Manifest: manifests(t, ns, "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}")[0]}
	for _, r := range []dynamic.Result{named, {Live: applied.Live}, {Manifest: applied.Manifest, Resource: applied.Resource, Outcome: dynamic.Created}} {
		require.Equal(t, "waiting", verdict(firstState(t, dyn, r, dynamic.WaitOptions{Namespace: ns})))
	}

	err := dyn.WaitReady(t.Context(), []dynamic.Result{named}, dynamic.WaitOptions{})
	require.True(t, apierrors.IsNotFound(err), err)
	require.ErrorContains(t, dyn.WaitReady(t.Context(), []dynamic.Result{{}}, dynamic.WaitOptions{}), "nil")
}

// firstState returns what WaitReady makes of an object as it is now.
func firstState(t *testing.T, dyn *dynamic.Client, r dynamic.Result, opts dynamic.WaitOptions) dynamic.Readiness {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var first *dynamic.Readiness
	opts.Progress = func(_ dynamic.Manifest, state dynamic.Readiness) {
		first = cmp.Or(first, &state)
		cancel()
	}
	err := dyn.WaitReady(ctx, []dynamic.Result{r}, opts)
	if first == nil {
		require.NoError(t, err)
		return dynamic.Readiness{Ready: true}
	}
	return *first
}

func TestACRDSaysWhetherAStatusIsToCome(t *testing.T) {
	dyn, ns := dynamic.New(clustertest.Client(t)), clustertest.Namespace(t)
	const withConditions = "{type: object, properties: {nodes: {type: integer}, conditions: {type: array, items: {type: object}}}}"
	apply := func(group, status string) dynamic.Result {
		text := strings.NewReplacer("NS.example.com", ns+group, "{type: object, x-kubernetes-preserve-unknown-fields: true}", status).Replace(gadget + gadgetCRD)
		return mustApply(t, dyn, ns, text, asTester)[0]
	}
	judge := func(r dynamic.Result) string { return verdict(firstState(t, dyn, r, dynamic.WaitOptions{})) }

	require.Equal(t, "not judged", judge(apply(".istio.io", withConditions)))
	require.Equal(t, "ready", judge(apply(".empty.example.com", "{type: object}")))
	require.Equal(t, "waiting", judge(apply(".phase.example.com", "{type: object, properties: {phase: {type: string}}}")))

	promised := apply(".example.com", withConditions)
	setStatus(t, dyn, promised, map[string]any{"nodes": 1})
	ctx, cancel := context.WithCancel(t.Context())
	err := dyn.WaitReady(ctx, []dynamic.Result{promised}, dynamic.WaitOptions{Progress: func(dynamic.Manifest, dynamic.Readiness) { cancel() }})
	require.ErrorContains(t, err, "has not written any conditions")
	require.ErrorContains(t, err, "WaitOptions.Rules")

	own := dynamic.WaitOptions{Rules: map[schema.GroupKind]dynamic.Rule{
		promised.Live.GroupVersionKind().GroupKind(): func(obj *unstructured.Unstructured) dynamic.Readiness {
			return dynamic.Readiness{Ready: obj.Object["status"] != nil}
		},
	}}
	require.NoError(t, dyn.WaitReady(t.Context(), []dynamic.Result{promised}, own))
}

func TestAFailureFromBeforeAChangeDoesNotEndTheWait(t *testing.T) {
	dyn, ns := dynamic.New(clustertest.Client(t)), unusedName()
	first := mustApply(t, dyn, ns, gadget+gadgetCRD+namespace, asTester)[0]
	setStatus(t, dyn, first, map[string]any{"conditions": conditions("Stalled", "True", "TooSmall")})
	require.Equal(t, "failed", verdict(firstState(t, dyn, first, dynamic.WaitOptions{})))

	mended := mustApply(t, dyn, ns, strings.Replace(gadget, "size: 1", "size: 2", 1), asTester)[0]
	require.Equal(t, "waiting", verdict(firstState(t, dyn, mended, dynamic.WaitOptions{})))
}

func TestAFailureFromBeforeAChangeEndsTheWaitUnlessItIsWithdrawn(t *testing.T) {
	for _, c := range []struct {
		name, later string // the condition that is true after 20 seconds
		lasts       time.Duration
		want        string
	}{
		{"repeated", "Stalled", 30 * time.Second, "TooSmall): it has failed again, with no progress in 30s"},
		{"withdrawn", "Reconciling", time.Hour, "context deadline exceeded"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const ns = "default"
				server := fake.NewServer(t, typed.Resource{Group: ns + ".example.com", Version: "v1", Kind: "Gadget", Plural: "gadgets", Namespaced: true})
				dyn := server.Clientset().Dynamic()
				setStatus(t, dyn, mustApply(t, dyn, ns, gadget, asTester)[0], map[string]any{"conditions": conditions("Stalled", "True", "TooSmall")})
				mended := mustApply(t, dyn, ns, strings.Replace(gadget, "size: 1", "size: 2", 1), asTester)
				time.AfterFunc(20*time.Second, func() {
					setStatus(t, dyn, mended[0], map[string]any{"conditions": conditions(c.later, "True", "TooSmall"), "tries": 2})
				})

				ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
				defer cancel()
				began := time.Now()
				err := dyn.WaitReady(ctx, mended, dynamic.WaitOptions{})
				require.ErrorContains(t, err, c.want)
				require.Equal(t, c.lasts, time.Since(began))
				require.Equal(t, ctx.Err() != nil, strings.Contains(err.Error(), "WaitOptions.Rules"), "a failure is not for a rule to excuse")
			})
		})
	}
}

func TestAClaimThatWaitsForAPodIsNotWaitedFor(t *testing.T) {
	dyn, ns := dynamic.New(clustertest.Client(t)), clustertest.Namespace(t)
	const class = `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: NS}, provisioner: example.com/disks, volumeBindingMode: WaitForFirstConsumer}`
	late := mustApply(t, dyn, ns, class+strings.Replace(claim, "spec: {", "spec: {storageClassName: NS, ", 1), asTester)[1]
	require.Equal(t, "not judged", verdict(firstState(t, dyn, late, dynamic.WaitOptions{})))
	unbound := mustApply(t, dyn, ns, strings.Replace(claim, "name: data", "name: other", 1), asTester)[0]
	require.Equal(t, "waiting", verdict(firstState(t, dyn, unbound, dynamic.WaitOptions{})))
}
