package connect

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	clientgo "k8s.io/client-go/rest"

	"github.com/kubeskiff/skiff/rest"
)

func TestTheEnvironmentChoosesTheSameProxy(t *testing.T) {
	if host := os.Getenv("SKIFF_TEST_HOST"); host != "" {
		requireDialed(t, host, os.Getenv("SKIFF_TEST_DIALED"))
		return
	}
	const secure, proxy = "https://api.cluster.test", "HTTPS_PROXY=http://proxy.test:3128;"
	for _, c := range []struct{ variables, host, dialed string }{
		{proxy, secure, "proxy.test:3128"},
		{proxy + "https_proxy=http://lower.test", secure, "proxy.test:3128"},
		{"https_proxy=proxy.test:3128", secure, "proxy.test:3128"},
		{"HTTPS_PROXY=https://proxy.test", secure, "proxy.test:443"},
		{"HTTPS_PROXY=socks5://proxy.test", secure, "proxy.test:1080"},
		{"HTTP_PROXY=proxy.test;ALL_PROXY=proxy.test", secure, "api.cluster.test:443"},
		{"HTTP_PROXY=proxy.test", "http://api.cluster.test", "proxy.test:80"},
		{proxy, "https://localhost:6443", "localhost:6443"},
		{proxy + "NO_PROXY=other.test, .Cluster.test", secure, "api.cluster.test:443"},
		{proxy + "NO_PROXY=cluster.test:6443", secure, "proxy.test:3128"},
		{proxy + "NO_PROXY=cluster.test;no_proxy=other.test", secure, "api.cluster.test:443"},
		{proxy + "no_proxy=*", secure, "api.cluster.test:443"},
		{proxy + "NO_PROXY=192.0.2.0/24", "https://192.0.2.1:6443", "192.0.2.1:6443"},
		{proxy + "NO_PROXY=2001:db8::/32", "https://[2001:db8::1]", "[2001:db8::1]:443"},
	} {
		// client-go reads the variables once in a process.
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = strings.Split("SKIFF_TEST_HOST="+c.host+";SKIFF_TEST_DIALED="+c.dialed+";"+c.variables, ";")
		if output, err := child.CombinedOutput(); err != nil {
			t.Errorf("%+v: %v\n%s", c, err, output)
		}
	}
}

// requireDialed checks the address that each library dials for a host. No connection is opened.
func requireDialed(t *testing.T, host, want string) {
	refuse := func(_ context.Context, _, address string) (net.Conn, error) {
		return nil, errors.New("<" + address + ">")
	}
	theirs, err := clientgo.HTTPClientFor(&clientgo.Config{Host: host, Dial: refuse})
	require.NoError(t, err)
	_, err = theirs.Get(host)
	require.ErrorContains(t, err, "<"+want+">", "client-go")

	ours, err := rest.NewClient(&rest.Config{Host: host, Dial: refuse, MaxRetries: -1})
	require.NoError(t, err)
	defer ours.Close()
	_, err = ours.Read(t.Context(), rest.Request{Path: "/"})
	require.ErrorContains(t, err, "<"+want+">", "Skiff")
}
