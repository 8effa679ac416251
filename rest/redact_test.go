package rest_test

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func requireNoSecret(t *testing.T, text string) {
	t.Helper()
	raw := []byte(secret)
	for _, form := range []string{secret, base64.StdEncoding.EncodeToString(raw), hex.EncodeToString(raw), strings.Trim(fmt.Sprintf("%d", raw), "[]"), "0x73, 0x33"} {
		require.NotContains(t, text, form)
	}
}

func TestPrintingNeverShowsACredential(t *testing.T) {
	config := rest.Config{
		Host: "https://me:" + secret + "@cluster.test/?key=" + secret, BearerToken: secret, Password: secret,
		TLSClientConfig: rest.TLSClientConfig{KeyData: []byte(secret), CertData: []byte(secret)},
		AuthProvider:    &rest.AuthProviderConfig{Name: "oidc", Config: map[string]string{"id-token": secret}},
		ExecProvider: &rest.ExecConfig{
			Command: "login", Args: []string{"--client-secret=" + secret},
			Env: []rest.ExecEnvVar{{Name: "KEY", Value: secret}}, Config: json.RawMessage(`"` + secret + `"`),
		},
	}
	kubeconfig, err := rest.ParseKubeconfig([]byte("users: [{name: a, user: {token: " + secret + "}}]"))
	require.NoError(t, err)
	client := scripted(t, rest.Config{Host: config.Host, BearerToken: secret}, hang)

	var out logBuffer
	for _, value := range []any{
		config, &config, []*rest.Config{&config}, struct{ C rest.Config }{config},
		config.TLSClientConfig, config.ExecProvider, config.AuthProvider, kubeconfig, client,
	} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d", "%x"} {
			fmt.Fprintf(&out, verb, value)
		}
		require.NoError(t, json.NewEncoder(&out).Encode(value))
		out.logger().Info("", "value", value)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "value", value)
	}
	requireNoSecret(t, out.String())
	require.Contains(t, out.String(), `"ExecProvider":{"Args":"[redacted]","Command":"login"`)
	require.Contains(t, out.String(), "value.Host=https://cluster.test/")
}

func TestAnEchoedRequestStaysOutOfErrorsAndLogs(t *testing.T) {
	var log logBuffer
	echo := func(req *http.Request) (*http.Response, error) {
		return reply(400, fmt.Sprint(req.Header), "Warning", `299 - "`+req.Header.Get("Authorization")+`"`)
	}
	request := rest.Request{Query: url.Values{"command": {secret}}}
	requireNoSecret(t, failure(t, scripted(t, rest.Config{BearerToken: secret, Logger: log.logger()}, echo), request).Error())

	client := scripted(t, rest.Config{Logger: log.logger()}, func(req *http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusBadRequest, Body: req.Body}, nil
	})
	request = rest.Request{Method: http.MethodPost, Path: "/api/v1/namespaces/a/secrets", Body: []byte(secret)}
	requireNoSecret(t, failure(t, client, request).Error())
	requireNoSecret(t, log.String())
}

// The server quotes the whole stored object when a patch does not fit it.
func TestARefusedSecretStaysOutOfTheError(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, config *rest.Config) {
		client := clustertest.ClientFor(t, config)
		secrets := "/api/v1/namespaces/" + clustertest.NamespaceOn(t, config) + "/secrets"
		write := func(method, path, contentType, body string) rest.Request {
			return rest.Request{
				Method: method, Path: path, Body: []byte(body), Header: http.Header{"Content-Type": {contentType}},
				Query: url.Values{"fieldManager": {"test"}, "fieldValidation": {"Strict"}},
			}
		}
		stored := `"stringData":{"key":"` + secret + `"}`
		read(t, client, write("POST", secrets, rest.ContentTypeJSON, `{"metadata":{"name":"a"},`+stored+`}`))
		for _, r := range []rest.Request{
			write("POST", secrets, rest.ContentTypeJSON, `{`+stored+`,"type":1}`),
			write("PATCH", secrets+"/a", "application/merge-patch+json", `{"type":1}`),
			write("PATCH", secrets+"/a", "application/strategic-merge-patch+json", `{"type":1,`+stored+`}`),
			write("PATCH", secrets+"/a", "application/json-patch+json", `[{"op":"add","path":"/type","value":1}]`),
			write("PATCH", secrets+"/a", "application/apply-patch+yaml", `{"apiVersion":"v1","kind":"Secret","stringData":{"key":["`+secret+`"]}}`),
			write("PATCH", secrets+"/a", "application/apply-patch+yaml", `{"apiVersion":"v1","kind":"Secret","stringData":"`+secret+`"}`),
		} {
			err := failure(t, client, r)
			t.Log(err)
			requireNoSecret(t, fmt.Sprint(err, statusOf(t, err).Details))
		}
	})
}
