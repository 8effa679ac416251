package kubeconfig

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const secret = "s3cr3t"

const sample = `apiVersion: v1
kind: Config
current-context: dév
clusters:
- name: c
  cluster:
    server: https://cluster.test
    certificate-authority-data: |
      Y2VydGlm
      aWNhdGU=
contexts:
- name: dév
  context: {cluster: c, user: u, namespace: web}
users:
- name: u
  user:
    token: s3cr3t
`

func inUTF16(text string, order binary.AppendByteOrder) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func TestEveryWayToSaveAFileLoadsTheSame(t *testing.T) {
	want := &Config{
		CurrentContext: "dév",
		Clusters:       map[string]Cluster{"c": {Server: "https://cluster.test", CAData: Base64("certificate")}},
		Contexts:       map[string]Context{"dév": {Cluster: "c", User: "u", Namespace: "web"}},
		Users:          map[string]User{"u": {Token: secret}},
	}
	crlf := strings.ReplaceAll(sample, "\n", "\r\n")
	for name, saved := range map[string]string{
		"plain": sample, "BOM": "\ufeff" + sample, "CRLF": crlf,
		"UTF-16 LE": inUTF16(crlf, binary.LittleEndian), "UTF-16 BE": inUTF16(sample, binary.BigEndian),
		"tab after a colon": strings.ReplaceAll(sample, ": ", ":\t"),
	} {
		got, err := Parse([]byte(saved))
		require.NoError(t, err, name)
		require.Equal(t, want, got, name)
	}
}

func TestNullMeansEmpty(t *testing.T) {
	for _, text := range []string{"", "null", "{clusters: null, contexts: null, users: null, preferences: null}"} {
		got, err := Parse([]byte(text))
		require.NoError(t, err)
		require.Equal(t, newConfig(), got)
	}
	got, err := Parse([]byte("users: [{name: a, user: null}, {name: b, user: {client-key-data: null, exec: {args: null, env: null}}}]"))
	require.NoError(t, err)
	require.Equal(t, map[string]User{"a": {}, "b": {Exec: &Exec{}}}, got.Users)
}

func TestARepeatedKeyIsAWarningAndTheLastCounts(t *testing.T) {
	got, err := Parse([]byte(sample + "    token: later\n"))
	require.NoError(t, err)
	require.Equal(t, "later", got.Users["u"].Token)
	require.Equal(t, []string{`line 18: key "token" already set in map; the last value counts`}, got.Warnings)
}

func TestErrorsNameTheCauseAndNoValue(t *testing.T) {
	token := func(value string) string { return strings.Replace(sample, secret, value, 1) }
	for _, c := range []struct{ text, want string }{
		{sample + "- name: u\n  user: {token: s3cr3t}\n", `duplicate user name "u"`},
		{"clusters: [{name: a}, {name: a}]", `duplicate cluster name "a"`},
		{"contexts: [{name: a}, {name: a}]", `duplicate context name "a"`},
		{strings.Replace(sample, "    token", "\ttoken", 1), "line 17: found character that cannot start any token, such as a tab"},
		{strings.Replace(sample, "  user:", "\tuser:", 1), "line 16: found a tab character"},
		{token("*s3cr3t"), "unknown anchor"},
		{token("{{s3cr3t}}"), "invalid map key"},
		{token("!!int s3cr3t"), "cannot decode"},
		{token("{null: s3cr3t}"), "unsupported map key"},
		{token("[s3cr3t]"), "users.user.token must be a string"},
		{sample + "    client-key-data: s3cr3t!\n", "users.user.client-key-data is not valid base64"},
		{"users: {s3cr3t: a}", "users must be a list"},
		{secret, "the top level must be a mapping"},
		{"kind: Secret", "not a kubeconfig"},
		{strings.Repeat("[", 1<<20), "exceeded max depth"},
		{strings.Repeat(" ", maxBytes+1), "larger than 32 MiB"},
		{"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 1000) + "]", "larger than 32 MiB"},
	} {
		_, err := Parse([]byte(c.text))
		require.ErrorContains(t, err, c.want)
		require.NotContains(t, err.Error(), secret)
	}
}

func TestNoTypoBesideATokenPutsItInAnError(t *testing.T) {
	typo := rapid.StringOfN(rapid.RuneFrom([]rune("*&!{}[]:,?|>'\"%@`#-\\ \t\n")), 0, 3, -1)
	rapid.Check(t, func(t *rapid.T) {
		value := typo.Draw(t, "before") + secret + typo.Draw(t, "after")
		if _, err := Parse([]byte(strings.Replace(sample, secret, value, 1))); err != nil {
			require.NotContains(t, err.Error(), secret)
		}
	})
}
