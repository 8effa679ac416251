//go:build unix

package connect

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	"k8s.io/client-go/tools/auth/exec"
)

// prelude starts each plugin. It counts the runs, and has a way to print a status.
const prelude = `#!/bin/sh
printf x >>runs
first() { [ "$(cat runs)" = x ]; }
status() { printf '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{%s}}\n' "$1"; }
`

// pluginUser returns a user with the script as its plugin. The plugin gains some fields.
func pluginUser(t *testing.T, script, fields string) string {
	write(t, "runs", "")
	write(t, "plugin", prelude+script)
	return "exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: IfAvailable, command: ./plugin, " + fields + "}"
}

// issue writes a certificate and its key, and returns them as members of a status.
func issue(t *testing.T, name string) string {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	certificate = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	key = pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	write(t, name+".crt", string(certificate))
	write(t, name+".key", string(key))
	return fmt.Sprintf(`"clientCertificateData":%q,"clientKeyData":%q`, certificate, key)
}

func TestPluginsGiveTheSameIdentity(t *testing.T) {
	const token, header = `status '"token":"t"'`, `"apiVersion":"client.authentication.k8s.io/v1"`
	expiring := func(at string) string { return `status '"token":"'$(cat runs)'","expirationTimestamp":` + at + `'` }
	server := startServer(t)
	for name, c := range map[string]struct {
		script, plugin, user string
		want                 string
		runs                 int
	}{
		"a token":           {script: token, want: "t", runs: 1},
		"a certificate":     {script: `status "$ONE"`, want: "<one>", runs: 1},
		"both":              {script: `status "$ONE"',"token":"t"'`, want: "<one>t", runs: 1},
		"empty members":     {script: `status '"token":"t","clientCertificateData":"","clientKeyData":null'`, want: "t", runs: 1},
		"unknown members":   {script: `echo '{` + header + `,"spec":{},"metadata":{},"status":{"token":"t","user":1}}'`, want: "t", runs: 1},
		"a key's twin":      {script: `status '"token":"t","Token":{"type":"Bearer"}'`, want: "t", runs: 1},
		"a repeated key":    {script: `status '"token":"old","token":"t"'`, want: "t", runs: 1},
		"escapes":           {script: `status '"token":"a\/b\u003d"'`, want: "a/b=", runs: 1},
		"YAML":              {script: `printf -- '---\napiVersion: client.authentication.k8s.io/v1\r\nstatus:\r\n  token: t\r\n'`, want: "t", runs: 1},
		"a byte order mark": {script: `printf '\357\273\277'; ` + token, want: "t", runs: 1},
		"input is empty":    {script: `cat; ` + token, want: "t", runs: 1},
		"arguments and variables": {
			script: `status "\"token\":\"$#,$1,$A,$TWO\""`, plugin: `args: ["a $b", ""], env: [{name: A, value: "x=y"}, {name: TWO, value: ""}]`,
			want: "2,a $b,x=y,", runs: 1,
		},

		"not expired":           {script: expiring(`"2999-01-01T00:00:00.123456789-07:00"`), want: "x", runs: 1},
		"expired":               {script: "first && " + expiring(`"2001-01-01T00:00:00Z"`) + " || " + token, want: "t", runs: 2},
		"a null expiry":         {script: expiring(`null`), want: "x", runs: 1},
		"a zero expiry":         {script: expiring(`"0001-01-01T00:00:00Z"`), want: "x", runs: 1},
		"an escaped expiry":     {script: expiring(`"2999-01-01T00:00:00\u002B00:00"`), want: "x", runs: 1},
		"a refused token":       {script: `first && status '"token":"revoked"' || ` + token, want: "t", runs: 2},
		"a refused certificate": {script: `first && status "$ONE"',"token":"revoked"' || status "$TWO"`, want: "<two>", runs: 2},
		"a passing failure":     {script: `first && exit 1; ` + token, want: "t", runs: 2},

		"beside a token":       {script: token, user: "token: own", want: "own"},
		"beside a username":    {script: token, user: "username: a, password: b", want: "Basic YTpi"},
		"beside a password":    {script: token, user: "password: b", want: "t", runs: 1},
		"beside a certificate": {script: token, user: "client-certificate: one.crt, client-key: one.key", want: "<one>"},

		"a failure after output": {script: token + "; exit 1", want: fails, runs: 2},
		"no output":              {want: fails, runs: 2},
		"no credential":          {script: `status ''`, want: fails, runs: 2},
		"half a certificate":     {script: `status '"token":"t","clientKeyData":"k"'`, want: fails, runs: 2},
		"no version":             {script: `echo '{"kind":"ExecCredential","status":{"token":"t"}}'`, want: fails, runs: 2},
		"another version":        {script: token + " | sed s/v1/v1beta1/", want: fails, runs: 2},
		"a greeting first":       {script: "echo hello; " + token, want: fails, runs: 2},
		"no valid expiry":        {script: expiring(`"tomorrow"`), want: fails, runs: 2},
	} {
		eachLibrary(t, name, func(t *testing.T, connect library) {
			t.Setenv("ONE", issue(t, "one"))
			t.Setenv("TWO", issue(t, "two"))
			writeKubeconfig(t, server, "", pluginUser(t, c.script, c.plugin)+", "+c.user)
			require.Equal(t, c.want, connect.identity(t))
			runs, err := os.ReadFile("runs")
			require.NoError(t, err)
			require.Len(t, runs, c.runs)
		})
	}
}

func TestPluginsAreToldTheSame(t *testing.T) {
	server := startServer(t)
	eachLibrary(t, "the cluster", func(t *testing.T, connect library) {
		// The plugin fails, so nothing goes to the proxy.
		writeKubeconfig(t, server, `tls-server-name: example.com, proxy-url: "`+server.URL+`", disable-compression: true,
  extensions: [{name: client.authentication.k8s.io/exec, extension: {audience: [a, 1]}}]`,
			pluginUser(t, `printf %s "$KUBERNETES_EXEC_INFO" >info; exit 1`, "provideClusterInfo: true"))
		require.Equal(t, fails, connect.identity(t))

		info, err := os.ReadFile("info")
		require.NoError(t, err)
		request, _, err := exec.LoadExecCredential(info)
		require.NoError(t, err)
		want := &authenticationv1.Cluster{
			Server: server.URL, TLSServerName: "example.com", CertificateAuthorityData: []byte(authority(server)),
			ProxyURL: server.URL, DisableCompression: true,
		}
		want.Config.Raw = []byte(`{"audience":["a",1]}`)
		require.Equal(t, want, request.(*authenticationv1.ExecCredential).Spec.Cluster)
	})
}
