package testcluster

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestStartServesUntilTheTestEnds(t *testing.T) {
	var host string
	t.Run("user", func(t *testing.T) {
		cfg := Start(t)
		host = cfg.Host
		version, err := send(t, cfg, http.MethodGet, "/version", "")
		require.NoError(t, err)
		require.Contains(t, version, `"gitVersion": "v1.`)
	})
	require.False(t, listening(host))
}

func TestNothingOutlivesAKilledParent(t *testing.T) {
	const parentVariable = "TESTCLUSTER_TEST_PARENT"
	if os.Getenv(parentVariable) != "" {
		c, err := Launch(t.Context(), Options{})
		require.NoError(t, err)
		fmt.Println(c.Config().Host, c.EtcdURL())
		_, _ = io.Copy(io.Discard, os.Stdin) // until killed
		return
	}

	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), parentVariable+"=1")
	_, err := parent.StdinPipe()
	require.NoError(t, err)
	out, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	var apiServer, etcd string
	_, err = fmt.Fscanln(bufio.NewReader(out), &apiServer, &etcd)
	require.NoError(t, err)
	require.True(t, listening(apiServer) && listening(etcd))

	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())
	require.Eventually(t, func() bool { return !listening(apiServer) && !listening(etcd) }, time.Minute, 20*time.Millisecond)
}
