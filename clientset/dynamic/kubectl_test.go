package dynamic_test

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

// A kubectl runs the real program in one namespace.
type kubectl struct {
	t         *testing.T
	namespace string
	command   []string
}

// kubectlFor skips the test if there is no kubectl to compare with.
func kubectlFor(t *testing.T, cluster *testcluster.Cluster, namespace string) kubectl {
	path := os.Getenv("SKIFF_TEST_KUBECTL")
	if path == "" {
		t.Skip("SKIFF_TEST_KUBECTL is not set")
	}
	return kubectl{t, namespace, []string{path, "--kubeconfig", cluster.Kubeconfig(), "--cache-dir", t.TempDir(), "--namespace", namespace}}
}

func (k kubectl) try(input, args string) (string, error) {
	cmd := exec.CommandContext(k.t.Context(), k.command[0], append(k.command[1:], strings.Fields(args)...)...)
	cmd.Env = append(os.Environ(), "KUBECTL_APPLYSET=true", "KUBERC=off")
	cmd.Stdin = strings.NewReader(strings.ReplaceAll(input, "NS", k.namespace))
	out, err := cmd.CombinedOutput()
	return string(bytes.TrimSpace(out)), err
}

func (k kubectl) run(input, args string) {
	k.t.Helper()
	out, err := k.try(input, args)
	require.NoError(k.t, err, out)
}

// stored returns a namespace's objects by kind and name, without what differs between two namespaces.
func stored(t *testing.T, dyn *dynamic.Client, ns string, resources ...string) map[string]any {
	t.Helper()
	objects := map[string]any{}
	for _, resource := range resources {
		client, err := dyn.ResourceFor(t.Context(), resource)
		require.NoError(t, err)
		for obj, err := range client.Namespace(ns).All(t.Context(), rest.ListOptions{}) {
			require.NoError(t, err)
			objects[obj.GetKind()+"/"+obj.GetName()] = essence(obj)
		}
	}
	return objects
}

func essence(obj *unstructured.Unstructured) map[string]any {
	obj = obj.DeepCopy()
	annotations, labels := obj.GetAnnotations(), obj.GetLabels()
	for _, members := range []map[string]string{annotations, labels} {
		for key := range members {
			if strings.HasSuffix(key, "/last-applied-configuration") || strings.HasSuffix(key, "/part-of") {
				members[key] = "present"
			}
		}
	}
	obj.Object["metadata"] = map[string]any{"annotations": annotations, "labels": labels, "finalizers": obj.GetFinalizers()}
	return obj.Object
}
