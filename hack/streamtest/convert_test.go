package streamtest

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/kubeskiff/skiff/contrib/clientgo"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestExecWorksThroughAConfigFromClientGo(t *testing.T) {
	pod := newRig(t, clustertest.Config(t)).run(t, echo())
	config, err := clientcmd.BuildConfigFromFlags("", clustertest.Cluster(t).Kubeconfig())
	require.NoError(t, err)
	cfg, err := clientgo.FromConfig(config)
	require.NoError(t, err)

	for _, cfg.StreamProtocol = range []rest.StreamProtocol{rest.StreamSPDY, rest.StreamWebSocket} {
		var stdout bytes.Buffer
		err := podsFor(t, cfg).Exec(patient(t), pod, rest.ExecOptions{Command: []string{"cat"}, Stdin: strings.NewReader("hello"), Stdout: &stdout})
		require.NoError(t, err)
		require.Equal(t, "hello", stdout.String())
	}
}

func TestExecWorksThroughAConfigForClientGo(t *testing.T) {
	r := newRig(t, clustertest.Config(t))
	config, err := clientgo.ToConfig(r.cfg)
	require.NoError(t, err)
	u := clustertest.Client(t).URL("/api/v1/namespaces/"+namespace+"/pods/"+r.run(t, echo())+"/exec",
		map[string][]string{"command": {"cat"}, "stdin": {"true"}, "stdout": {"true"}})

	spdy, err := remotecommand.NewSPDYExecutor(config, http.MethodPost, u)
	require.NoError(t, err)
	websocket, err := remotecommand.NewWebSocketExecutor(config, http.MethodGet, u.String())
	require.NoError(t, err)
	for _, executor := range []remotecommand.Executor{spdy, websocket} {
		var stdout bytes.Buffer
		require.NoError(t, executor.StreamWithContext(patient(t), remotecommand.StreamOptions{Stdin: strings.NewReader("hello"), Stdout: &stdout}))
		require.Equal(t, "hello", stdout.String())
	}
}
