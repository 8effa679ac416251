package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

func TestANamespaceIsRestoredOntoAnotherCluster(t *testing.T) {
	ctx, disk, folder := t.Context(), t.TempDir(), filepath.Join(t.TempDir(), "backup")
	require.NoError(t, os.WriteFile(filepath.Join(disk, "orders"), []byte("all of them"), 0o600))
	text, err := os.ReadFile("testdata/shop.yaml")
	require.NoError(t, err)
	shop, err := dynamic.Read(strings.NewReader(strings.Replace(string(text), "DISK", disk, 1)), "shop.yaml")
	require.NoError(t, err)

	source := clustertest.Launch(t, testcluster.Options{ControllerManager: true})
	oldToken := deploy(t, source, shop)
	require.NoError(t, run(ctx, []string{"-kubeconfig", source.Kubeconfig(), "-namespace", "shop", folder}, io.Discard))
	require.NoError(t, source.Close())

	saved, err := dynamic.ReadPath(folder)
	require.NoError(t, err)
	target := clustertest.Launch(t, testcluster.Options{ControllerManager: true, APIServerFlags: []string{"--service-node-port-range=31000-31001"}})
	require.NotEqual(t, oldToken, deploy(t, target, saved))
	require.FileExists(t, filepath.Join(disk, "orders"))

	t.Run("and so is all of that cluster onto itself", func(t *testing.T) {
		whole := filepath.Join(t.TempDir(), "whole")
		require.NoError(t, run(ctx, []string{"-kubeconfig", target.Kubeconfig(), whole}, io.Discard))
		everything, err := dynamic.ReadPath(whole)
		require.NoError(t, err)
		deploy(t, target, everything)
		require.FileExists(t, filepath.Join(disk, "orders"))
	})
}

// deploy applies the shop, waits until the controllers have taken all of it up, and returns its token.
func deploy(t *testing.T, cluster *testcluster.Cluster, manifests []dynamic.Manifest) (token []byte) {
	t.Helper()
	ctx, client := t.Context(), clustertest.ClientFor(t, cluster.Config())
	dyn, core := dynamic.New(client), corev1client.New(client)
	_, err := dyn.Apply(ctx, manifests, dynamic.ApplyOptions{FieldManager: "deployer", Namespace: "shop"})
	require.NoError(t, err)

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		for resource, count := range map[string]int{"pods": 4, "replicasets": 1, "controllerrevisions": 1, "endpointslices": 1} {
			objects, err := dyn.ResourceFor(ctx, resource)
			require.NoError(c, err)
			list, err := objects.Namespace("shop").List(ctx, rest.ListOptions{})
			require.NoError(c, err)
			require.Len(c, list.Items, count, resource)
			for _, obj := range list.Items {
				require.NotNil(c, metav1.GetControllerOf(obj), "%s/%s", resource, obj.GetName())
			}
		}
		claim, err := core.PersistentVolumeClaims("shop").Get(ctx, "data", rest.GetOptions{})
		require.NoError(c, err)
		require.Equal(c, corev1.ClaimBound, claim.Status.Phase)
		volume, err := core.PersistentVolumes().Get(ctx, claim.Spec.VolumeName, rest.GetOptions{})
		require.NoError(c, err)
		require.Equal(c, claim.UID, volume.Spec.ClaimRef.UID)

		secret, err := core.Secrets("shop").Get(ctx, "builder-token", rest.GetOptions{})
		require.NoError(c, err)
		require.Equal(c, cluster.Config().CAData, secret.Data["ca.crt"])
		token = secret.Data["token"]
		asBuilder := cluster.Config()
		asBuilder.BearerToken = string(token)
		_, err = clustertest.ClientFor(t, asBuilder).Read(ctx, rest.Request{Path: "/api"})
		require.NoError(c, err)
	}, 3*time.Minute, 200*time.Millisecond)
	return token
}
