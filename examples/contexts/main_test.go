package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
)

func TestADeadClusterDelaysNoOther(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0") // takes connections and never answers
	require.NoError(t, err)
	defer silent.Close()
	dead := filepath.Join(t.TempDir(), "dead")
	require.NoError(t, os.WriteFile(dead, fmt.Appendf(nil, `
clusters: [{name: dead, cluster: {server: "http://%s"}}]
contexts: [{name: a-dead-one, context: {cluster: dead}}]`, silent.Addr()), 0o600))
	t.Setenv("KUBECONFIG", dead+string(filepath.ListSeparator)+clustertest.Cluster(t).Kubeconfig())

	namespace := clustertest.Namespace(t)
	program := clustertest.StartProgram(t, run, "-kubeconfig=", "-timeout", "1h", "-selector", "kubernetes.io/metadata.name="+namespace, "ns")
	require.Regexp(t, "^[^\t]+\t"+namespace+"\n$", program.Expect(namespace))
	program.Interrupt()
	_, err = program.Wait()
	require.ErrorIs(t, err, context.Canceled, "the dead cluster was still being waited for")
	require.ErrorContains(t, err, "a-dead-one: ")
}
