package kubeconfig

import (
	"encoding/base64"
	"strings"
	"unicode/utf16"

	certutil "k8s.io/client-go/util/cert"

	"github.com/kubeskiff/skiff/rest"
)

var cert, key = func() (string, string) {
	cert, key, err := certutil.GenerateSelfSignedCertKey("cluster.test", nil, nil)
	if err != nil {
		panic(err)
	}
	return string(cert), string(key)
}()

var (
	certData = base64.StdEncoding.EncodeToString([]byte(cert))
	keyData  = base64.StdEncoding.EncodeToString([]byte(key))
)

const (
	server  = `server: "https://cluster.test:6443", `
	v1      = "apiVersion: client.authentication.k8s.io/v1, "
	v1beta1 = "apiVersion: client.authentication.k8s.io/v1beta1, "

	plain = `apiVersion: v1
kind: Config
current-context: a
clusters:
- name: a
  cluster:
    server: https://a.test
- name: b
  cluster:
    server: https://b.test
contexts:
- name: a
  context:
    cluster: a
    user: a
- name: b
  context:
    cluster: b
    user: b
    namespace: of-b
users:
- name: a
  user:
    token: token-a
- name: b
  user:
    token: token-b
`
)

func files(texts ...string) setup { return setup{files: texts} }

func entry(cluster, user string) setup {
	return files("current-context: x\ncontexts: [{name: x, context: {cluster: c, user: u}}]\n" +
		"clusters: [{name: c, cluster: {" + cluster + "}}]\nusers: [{name: u, user: {" + user + "}}]\n")
}

func edited(from, to string) setup { return files(strings.ReplaceAll(plain, from, to)) }

func (s setup) with(options rest.LoadOptions) setup {
	s.options = options
	return s
}

func utf16LE(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

var accepted = map[string]setup{
	"current context":       files(plain),
	"context by flag":       files(plain).with(rest.LoadOptions{Context: "b"}),
	"namespace by flag":     files(plain).with(rest.LoadOptions{Context: "b", Namespace: "flag"}),
	"path by flag":          files("current-context: b", plain).with(rest.LoadOptions{Path: "1/config"}),
	"flag over a dead one":  edited("current-context: a", "current-context: gone").with(rest.LoadOptions{Context: "b"}),
	"context without user":  edited("    user: a\n", ""),
	"user not defined":      edited("user: a", "user: gone"),
	"unused entry is wrong": edited("server: https://b.test", "certificate-authority: absent"),

	"first current-context wins": files("current-context: b", plain),
	"empty current-context":      files(`current-context: ""`, plain),
	"first user wins whole":      files("users: [{name: a, user: {username: me, password: pw}}]", plain),
	"first cluster wins whole":   files(plain, "clusters: [{name: a, cluster: {"+server+"insecure-skip-tls-verify: true}}]"),
	"first context wins whole":   files(plain, "contexts: [{name: a, context: {cluster: b, namespace: later}}]"),
	"empty user wins too":        files("users: [{name: a, user: {}}]", plain),
	"missing and empty files":    files(absent, "", plain),
	"paths follow each file": files(
		"users: [{name: a, user: {tokenFile: token}}]",
		"clusters: [{name: a, cluster: {"+server+"certificate-authority: ca.crt}}]", plain),

	"path prefix":          entry(`server: "https://rancher.test/k8s/clusters/c-1"`, "token: t"),
	"prefix with slash":    entry(`server: "https://rancher.test/k8s/clusters/c-1/"`, "token: t"),
	"prefix with query":    entry(`server: "https://cluster.test/k8s?a=b#c"`, "token: t"),
	"IPv6":                 entry(`server: "https://[fd00::1]:6443"`, "token: t"),
	"upper-case scheme":    entry(`server: "HTTPS://cluster.test"`, "token: t"),
	"plain HTTP":           entry(`server: "http://localhost:8001"`, "token: t, as: visitor"),
	"no scheme":            entry(`server: "localhost:8001", certificate-authority: ca.crt`, "token: t"),
	"inline CA":            entry(server+"certificate-authority-data: "+certData, ""),
	"absolute CA":          entry(server+`certificate-authority: "$ROOT/0/ca.crt"`, ""),
	"CA through a parent":  entry(server+"certificate-authority: ../0/ca.crt", ""),
	"insecure":             entry(server+"insecure-skip-tls-verify: true", ""),
	"YAML 1.1 boolean":     entry(server+"insecure-skip-tls-verify: yes", ""),
	"TLS server name":      entry(server+"tls-server-name: kubernetes", ""),
	"HTTP proxy":           entry(server+`proxy-url: "http://me:pw@proxy.test:3128"`, ""),
	"SOCKS5 proxy":         entry(server+`proxy-url: "socks5://localhost:1080"`, ""),
	"compression disabled": entry(server+"disable-compression: true", ""),

	"token and token file":    entry(server, "token: t, tokenFile: token"),
	"basic auth":              entry(server, "username: me, password: pw"),
	"certificate files":       entry(server, "client-certificate: user.crt, client-key: user.key"),
	"inline certificate":      entry(server, "client-certificate-data: "+certData+", client-key-data: "+keyData),
	"certificate and token":   entry(server, "client-certificate: user.crt, client-key-data: "+keyData+", token: t"),
	"key without certificate": entry(server, "client-key: user.key, token: t"),
	"impersonation":           entry(server, `token: t, as: v, as-uid: "1", as-groups: [a, b], as-user-extra: {scope: [c]}`),

	"EKS": entry(server, "exec: {"+v1beta1+"command: aws, args: [eks, get-token, --cluster-name, a], env: [{name: AWS_PROFILE, value: dev}]}"),
	"GKE": entry(server, "exec: {"+v1beta1+"command: gke-gcloud-auth-plugin, installHint: Install it, provideClusterInfo: true, args: null, env: null}"),
	"AKS": entry(server, "exec: {"+v1beta1+"command: kubelogin, args: [get-token, --login, azurecli], interactiveMode: IfAvailable}"),

	"OIDC login":       entry(server, "exec: {"+v1+"command: kubectl, args: [oidc-login, get-token], interactiveMode: Never}"),
	"relative plugin":  entry(server, "exec: {"+v1beta1+"command: ./bin/login}"),
	"plugin and token": entry(server, "token: t, exec: {"+v1beta1+"command: login}"),
	"plugin config": entry(server+"extensions: [{name: client.authentication.k8s.io/exec, extension: {audience: a}}]",
		"exec: {"+v1beta1+"command: login, provideClusterInfo: true}"),

	"JSON": files(`{"current-context": "x", "contexts": [{"name": "x", "context": {"cluster": "c"}}],` +
		"\n\t" + `"clusters": [{"name": "c", "cluster": {"server": "https://a.test"}}], "users": null}`),
	"anchors and merges":  edited("users:\n- name: a\n  user:\n", "base: &base {as: visitor}\nusers:\n- name: a\n  user:\n    <<: *base\n"),
	"byte order mark":     files("\ufeff" + plain),
	"UTF-16":              files(utf16LE(plain)),
	"CRLF":                edited("\n", "\r\n"),
	"tab after a colon":   edited(": ", ":\t"),
	"repeated key":        files(plain + "current-context: b\n"),
	"repeated mapping":    edited("    token: token-a\n", "    token: token-a\n  user:\n    username: me\n"),
	"second document":     files("---\n" + plain + "---\ncurrent-context: b\n"),
	"unknown fields":      files(plain + "preferences: {colors: true}\nnovelty: [1]\n"),
	"key in another case": edited("token: token-a", "Token: token-a"),
}

var refused = map[string]setup{
	"nothing":                 files(absent),
	"missing path":            files(plain).with(rest.LoadOptions{Path: absent}),
	"unknown context":         files(plain).with(rest.LoadOptions{Context: "gone"}),
	"dead current context":    edited("current-context: a", "current-context: gone"),
	"no current context":      edited("current-context: a\n", ""),
	"cluster not defined":     edited("cluster: a", "cluster: gone"),
	"duplicate names":         edited("- name: b", "- name: a"),
	"tab for indentation":     edited("    token", "\ttoken"),
	"another kind":            edited("kind: Config", "kind: Pod"),
	"another version":         edited("apiVersion: v1", "apiVersion: v2"),
	"number for a string":     edited("of-b", "2024"),
	"broken second file":      files(plain, "["),
	"no server":               entry("insecure-skip-tls-verify: true", ""),
	"missing CA":              entry(server+"certificate-authority: absent", ""),
	"CA twice":                entry(server+"certificate-authority: ca.crt, certificate-authority-data: "+certData, ""),
	"CA and insecure":         entry(server+"certificate-authority: ca.crt, insecure-skip-tls-verify: true", ""),
	"CA left out by view":     entry(server+"certificate-authority-data: DATA+OMITTED", ""),
	"FTP proxy":               entry(server+`proxy-url: "ftp://proxy.test"`, ""),
	"missing token file":      entry(server, "tokenFile: absent"),
	"token and password":      entry(server, "token: t, username: me, password: pw"),
	"certificate without key": entry(server, "client-certificate: user.crt"),
	"certificate twice":       entry(server, "client-key: user.key, client-certificate: user.crt, client-certificate-data: "+certData),
	"groups without a user":   entry(server, "as-groups: [a]"),
	"plugin without command":  entry(server, "exec: {"+v1beta1+"}"),
	"plugin without version":  entry(server, "exec: {command: login}"),
	"plugin of v1alpha1":      entry(server, "exec: {apiVersion: client.authentication.k8s.io/v1alpha1, command: login}"),
	"gcp provider":            entry(server, "auth-provider: {name: gcp}"),
}

// docs/configuration.md lists these, and those that show only in a pod.
var acceptedBySkiffAlone = map[string]setup{
	"v1 plugin without interactiveMode": entry(server, "exec: {"+v1+"command: login}"),
	"socks5h proxy":                     entry(server+`proxy-url: "socks5h://localhost:1080"`, ""),
	"oidc provider with no import":      entry(server, "auth-provider: {name: oidc, config: {id-token: t}}"),
}
