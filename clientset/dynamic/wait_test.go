package dynamic_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/clientset/dynamic"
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
