package dynamic_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestManifestsAreDeletedBackwards(t *testing.T) {
	ctx, dyn, ns := t.Context(), dynamic.New(clustertest.Client(t)), clustertest.Namespace(t)
	const text = gadgetCRD + settings + gadget + deployment
	mustApply(t, dyn, ns, text, asTester)

	results, err := dyn.Delete(ctx, manifests(t, ns, text), dynamic.DeleteOptions{DryRun: true, Wait: true})
	require.NoError(t, err)
	require.Equal(t, "deleted deleted deleted deleted", outcomes(results))
	require.True(t, exists(t, dyn, "configmaps", ns, "settings"))

	_, err = dyn.Delete(ctx, manifests(t, ns, strings.Replace(deployment, "apps/v1", "apps/v9", 1)), dynamic.DeleteOptions{})
	require.ErrorIs(t, err, rest.ErrNotServed, "the object exists, in another version")

	var order []string
	_, err = dyn.Delete(ctx, manifests(t, ns, text), dynamic.DeleteOptions{
		Wait: true, Progress: func(r dynamic.Result) { order = append(order, r.Resource.Kind+" "+string(r.Outcome)) },
	})
	require.NoError(t, err)
	require.Equal(t, []string{"Gadget deleted", "Deployment deleted", "ConfigMap deleted", "CustomResourceDefinition deleted"}, order)
	require.False(t, exists(t, dyn, "crd", "", "gadgets."+ns+".example.com"))

	results, err = dyn.Delete(ctx, manifests(t, ns, settings+gadget), dynamic.DeleteOptions{})
	require.NoError(t, err)
	require.Equal(t, "absent absent", outcomes(results))
}

func TestADeleteThatWaitsNamesTheFinalizer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const ns = "default"
		dyn := fake.NewServer(t).Clientset().Dynamic()
		text := strings.Replace(deployment, "name: web,", "name: web, finalizers: [example.com/hold],", 1) + settings
		mustApply(t, dyn, ns, text, asTester)

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		results, err := dyn.Delete(ctx, manifests(t, ns, text), dynamic.DeleteOptions{Wait: true})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.ErrorContains(t, err, "example.com/hold")
		require.Equal(t, "deleted skipped", outcomes(results))
	})
}
