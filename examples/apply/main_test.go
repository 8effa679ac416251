package main

import (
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
