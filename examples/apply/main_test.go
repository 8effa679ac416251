package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	appsv1client "github.com/kubeskiff/skiff/clientset/typed/apps/v1"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestItAppliesAFolderAndWaitsForTheRollout(t *testing.T) {
	namespace := clustertest.Namespace(t)
	web, created := "deployment.apps/web in "+namespace, "configmap/settings in "+namespace+": created\n"
	printed, err := clustertest.StartProgram(t, run, "-namespace", namespace, "-dry-run", "testdata").Wait()
	require.NoError(t, err)
	require.Equal(t, created+web+": created\n", printed)

	program := clustertest.StartProgram(t, run, "-namespace", namespace, "testdata")
	require.Contains(t, program.Expect(web+": its controller has not seen"), created)
	_, err = appsv1client.New(clustertest.Client(t)).Deployments(namespace).ModifyStatus(t.Context(), "web", func(d *appsv1.Deployment) error {
		d.Status = appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: 2, UpdatedReplicas: 2, ReadyReplicas: 2, AvailableReplicas: 2}
		return nil
	}, rest.UpdateOptions{})
	require.NoError(t, err)
	printed, err = program.Wait()
	require.NoError(t, err)
	require.Equal(t, web+": ready\n", printed)
}

func TestItShowsAndPrunesWhatHasLeftASet(t *testing.T) {
	namespace, smaller := clustertest.Namespace(t), filepath.Join(t.TempDir(), "settings.yaml")
	require.NoError(t, os.WriteFile(smaller, []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {new: key}}"), 0o600))
	apply := func(args ...string) string {
		printed, err := clustertest.StartProgram(t, run, append([]string{"-namespace", namespace, "-prune", "shop"}, args...)...).Wait()
		require.NoError(t, err)
		return printed
	}
	apply("-wait=false", "testdata")

	diff := apply("-diff", smaller)
	require.Contains(t, diff, "\n+  new: key\n")
	require.Contains(t, diff, "\n-kind: Deployment\n")
	require.Equal(t, "configmap/settings in "+namespace+": changed\ndeployment.apps/web in "+namespace+": deleted\n", apply(smaller))
	require.Empty(t, apply("-diff", smaller))
}
