package rest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

const pluginV1 = "client.authentication.k8s.io/v1"

// TestMain lets the test binary act as a credential plugin.
func TestMain(m *testing.M) {
	if dir := os.Getenv("SKIFF_TEST_PLUGIN"); dir != "" {
		if err := actAsPlugin(dir, os.Args[1:]); err != nil {
			os.Exit(3)
		}
		return
	}
	m.Run()
}

// actAsPlugin notes its run and prints a file. Given an address, it first
// connects there and waits to be hung up on.
func actAsPlugin(dir string, args []string) error {
	runs, err := os.OpenFile(filepath.Join(dir, "runs"), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer runs.Close()
	fmt.Fprintln(runs, os.Getenv("KUBERNETES_EXEC_INFO"))
	for _, address := range args {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		_, _ = io.Copy(io.Discard, conn)
	}
	output, err := os.ReadFile(filepath.Join(dir, "output"))
	os.Stdout.Write(output)
	return err
}

type plugin struct {
	*rest.ExecConfig
	t   *testing.T
	dir string
}

func newPlugin(t *testing.T) plugin {
	self, err := os.Executable()
	require.NoError(t, err)
	dir := t.TempDir()
	writeFile(t, dir, "runs", "")
	env := []rest.ExecEnvVar{{Name: "SKIFF_TEST_PLUGIN", Value: dir}, {Name: "GORACE", Value: "atexit_sleep_ms=0"}}
	return plugin{&rest.ExecConfig{Command: self, APIVersion: pluginV1, InteractiveMode: "Never", Env: env}, t, dir}
}

func (p plugin) returns(status map[string]any) {
	output, err := json.Marshal(map[string]any{"apiVersion": p.APIVersion, "kind": "ExecCredential", "status": status})
	require.NoError(p.t, err)
	writeFile(p.t, p.dir, "output", string(output))
}

// runs returns KUBERNETES_EXEC_INFO for each run so far.
func (p plugin) runs() []string {
	runs, err := os.ReadFile(filepath.Join(p.dir, "runs"))
	require.NoError(p.t, err)
	return strings.Fields(string(runs))
}

func TestAPluginRunsOnceForAllCallersAndOnceMoreAfterARefusal(t *testing.T) {
	for _, version := range []string{pluginV1, pluginV1 + "beta1"} {
		p := newPlugin(t)
		p.APIVersion = version
		var accepted string
		client := scripted(t, rest.Config{ExecProvider: p.ExecConfig}, acceptOnly(func() string { return accepted }, new(atomic.Int32)))
		require.Empty(t, p.runs())
		for i, token := range []string{"first", "second"} {
			accepted = token
			p.returns(map[string]any{"token": token})
			createAtOnce(t, client, 20)
			require.Len(t, p.runs(), i+1)
		}
		require.JSONEq(t, `{"apiVersion":"`+version+`","kind":"ExecCredential","spec":{"interactive":false}}`, p.runs()[0])
	}
}

func TestAPluginRunsAgainWhenItsCredentialExpires(t *testing.T) {
	p, ca := newPlugin(t), issue(t, "ca", nil)
	config := serve(t, ca, whoami)
	config.ExecProvider = p.ExecConfig
	client := clustertest.ClientFor(t, config)
	for _, name := range []string{"one", "two"} {
		id := issue(t, name, ca)
		p.returns(map[string]any{"clientCertificateData": id.cert, "clientKeyData": id.key, "expirationTimestamp": time.Now()})
		require.Equal(t, name, read(t, client, get))
	}
	p.returns(map[string]any{"token": "three", "expirationTimestamp": time.Now().Add(time.Hour)})
	for range 2 {
		require.Equal(t, "Bearer three", read(t, client, get))
	}
	require.Len(t, p.runs(), 3)
}

func TestAPluginIsToldOfTheClusterIfItAsks(t *testing.T) {
	p := newPlugin(t)
	p.ProvideClusterInfo, p.Config = true, json.RawMessage(`{"audience":"a"}`)
	p.returns(map[string]any{"token": "token"})
	ca := issue(t, "ca", nil)
	read(t, clustertest.ClientFor(t, &rest.Config{
		Host: "https://cluster.test", ExecProvider: p.ExecConfig,
		TLSClientConfig: rest.TLSClientConfig{ServerName: "name", CAFile: writeFile(t, p.dir, "ca", ca.cert)},
		Proxy:           http.ProxyURL(&url.URL{Scheme: "socks5", Host: "proxy.test"}),
		WrapTransport:   func(http.RoundTripper) http.RoundTripper { return script(echoAuthorization) },
	}), get)
	caData, _ := json.Marshal([]byte(ca.cert))
	require.JSONEq(t, `{"apiVersion":"`+pluginV1+`","kind":"ExecCredential","spec":{"interactive":false,"cluster":{
		"server":"https://cluster.test","tls-server-name":"name","proxy-url":"socks5://proxy.test",
		"certificate-authority-data":`+string(caData)+`,"config":{"audience":"a"}}}}`, p.runs()[0])
}

func TestPluginFailuresNameThePluginAndNotItsOutput(t *testing.T) {
	for want, prepare := range map[string]func(plugin){
		"exit status 3":          func(plugin) {},
		"get it from the vendor": func(p plugin) { p.Command, p.InstallHint = "skiff-absent-plugin", "get it from\x1b the vendor" },
		"not a valid":            func(p plugin) { writeFile(t, p.dir, "output", secret) },
		"more than 1 MiB":        func(p plugin) { writeFile(t, p.dir, "output", strings.Repeat(secret, 1<<16)) },
		"neither a token":        func(p plugin) { p.returns(nil) },
		"only one of":            func(p plugin) { p.returns(map[string]any{"clientKeyData": secret}) },
		"line break":             func(p plugin) { p.returns(map[string]any{"token": secret + "\nx"}) },
		"is configured for":      func(p plugin) { p.returns(map[string]any{"token": secret}); p.APIVersion += "beta1" },
	} {
		p := newPlugin(t)
		prepare(p)
		err := failure(t, scripted(t, rest.Config{ExecProvider: p.ExecConfig}, hang), create)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, filepath.Base(p.Command))
		require.NotErrorIs(t, err, rest.ErrOutcomeUnknown)
		requireNoSecret(t, err.Error())
	}
}

func TestCallsDoNotWaitOutASlowPlugin(t *testing.T) {
	for _, ending := range []string{"login", "close"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer listener.Close()
		p := newPlugin(t)
		p.Args = []string{listener.Addr().String()}
		p.returns(map[string]any{"token": "late"})
		client := scripted(t, rest.Config{ExecProvider: p.ExecConfig}, echoAuthorization)

		eventually(t, "a call gives up on the plugin", func() bool {
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			_, err := client.Do(ctx, get)
			require.ErrorIs(t, err, context.DeadlineExceeded)
			return strings.Contains(err.Error(), filepath.Base(p.Command))
		})
		running, err := listener.Accept()
		require.NoError(t, err)
		if ending == "login" {
			running.Close()
			require.Equal(t, "Bearer late", read(t, client, get))
		} else {
			client.Close()
			require.NoError(t, running.SetReadDeadline(time.Now().Add(time.Minute)))
			_, err := running.Read(make([]byte, 1))
			require.NotErrorIs(t, err, os.ErrDeadlineExceeded, "the plugin still runs")
			running.Close()
		}
		require.Len(t, p.runs(), 1)
	}
}

func TestAPluginMayAnswerInAnyFormThatClientGoTakes(t *testing.T) {
	for _, output := range []string{
		`{"apiVersion":"client.authentication.k8s.io\/v1","kind":"ExecCredential","status":{"token":"a\/b"}}`,
		`{"apiVersion":"` + pluginV1 + `","status":{"token":"a/b","expirationTimestamp":null}}`,
		"\t{\n\t\"apiVersion\":\"" + pluginV1 + `","note":"\ud83d\ude00","spec":null,"status":{"token":"a/b"}}`,
		"apiVersion: " + pluginV1 + "\nstatus:\n  token: a/b\n",
	} {
		p := newPlugin(t)
		writeFile(t, p.dir, "output", output)
		require.Equal(t, "Bearer a/b", read(t, scripted(t, rest.Config{ExecProvider: p.ExecConfig}, echoAuthorization), get), output)
	}
}

func TestAPluginThatNeedsStandardInputIsToldWhyItGetsNone(t *testing.T) {
	p := newPlugin(t)
	p.InteractiveMode, p.StdinUnavailable, p.StdinUnavailableMessage = "Always", true, "it holds the manifest"
	require.ErrorContains(t, failure(t, scripted(t, rest.Config{ExecProvider: p.ExecConfig}, hang), get), "unavailable: it holds the manifest")
}
