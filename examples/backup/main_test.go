package main

import (
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestABackupBringsADeletedObjectBack(t *testing.T) {
	ctx, client, namespace := t.Context(), clustertest.Client(t), clustertest.Namespace(t)
	secrets := corev1client.New(client).Secrets(namespace)
	original, err := secrets.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "key"}, Data: map[string][]byte{"key": {0, 255}}}, rest.CreateOptions{})
	require.NoError(t, err)

	whole, part := filepath.Join(t.TempDir(), "whole"), filepath.Join(t.TempDir(), "part")
	printed, err := clustertest.StartProgram(t, run, whole).Wait()
	require.NoError(t, err)
	require.Contains(t, printed, "clusterroles.rbac.authorization.k8s.io.yaml: ")
	everything, err := dynamic.ReadPath(whole)
	require.NoError(t, err)
	require.Greater(t, len(everything), 100)

	_, err = clustertest.StartProgram(t, run, whole).Wait()
	require.ErrorIs(t, err, fs.ErrExist, "an earlier backup is never overwritten")

	_, err = clustertest.StartProgram(t, run, "-namespace", namespace, part).Wait()
	require.NoError(t, err)
	manifests, err := dynamic.ReadPath(part)
	require.NoError(t, err)
	require.Len(t, manifests, 2, "the Secret and its namespace")

	require.NoError(t, secrets.Delete(ctx, "key", rest.DeleteOptions{}))
	_, err = dynamic.New(client).Apply(ctx, manifests, dynamic.ApplyOptions{FieldManager: "restore"})
	require.NoError(t, err)
	restored, err := secrets.Get(ctx, "key", rest.GetOptions{})
	require.NoError(t, err)
	require.Equal(t, original.Data, restored.Data)
}
