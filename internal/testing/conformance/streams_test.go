package conformance

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/internal/transport/sealed"
	"github.com/kubeskiff/skiff/rest"
)

const (
	proxiedPath = "a%2Fb/c"
	proxiedBody = "payload"
	samplePort  = 5432
)

// streamProtocol returns the protocol that upgrades the row's method.
func (r row) streamProtocol() rest.StreamProtocol {
	if r.method == http.MethodPost {
		return rest.StreamSPDY
	}
	return rest.StreamWebSocket
}

// useStream performs a row of logs, exec, attach, port-forward or proxy, with
// the options that it lists. It returns what came back.
func useStream(t *testing.T, cs *clientset.Clientset, namespace string, r row, op operation) (string, error) {
	ctx, pods := t.Context(), cs.CoreV1().Pods(namespace)
	var out bytes.Buffer
	switch op.subresource {
	case "log":
		logs, err := findCall(t, cs, op, namespace).do(t, arguments{name: sampleName, options: r.sampleOptions(t)})
		if err != nil {
			return "", err
		}
		return readAll(logs.Interface().(io.ReadCloser), nil)
	case "exec":
		err := pods.Exec(ctx, sampleName, rest.ExecOptions{
			Command: sampleOptions["command"].([]string), Container: "app", Stdin: strings.NewReader(""), Stdout: &out, Stderr: &out, TTY: true,
		})
		return out.String(), err
	case "attach":
		err := pods.Attach(ctx, sampleName, rest.AttachOptions{Container: "app", Stdin: strings.NewReader(""), Stdout: &out, Stderr: &out, TTY: true})
		return out.String(), err
	case "portforward":
		return readAll(pods.Dial(ctx, sampleName, samplePort))
	}
	return useProxy(ctx, r, map[string]http.RoundTripper{
		"pods":     pods.Proxy(sampleName),
		"services": cs.CoreV1().Services(namespace).Proxy(sampleName),
		"nodes":    cs.CoreV1().Nodes().Proxy(sampleName),
	}[op.Resource], r.sampleOptions(t).query())
}

func (r row) proxyBody() string {
	if r.method == http.MethodGet || r.method == http.MethodHead {
		return ""
	}
	return proxiedBody
}

func useProxy(ctx context.Context, r row, proxy http.RoundTripper, query url.Values) (string, error) {
	target := "http://" + sampleName // the transport ignores the host
	if strings.HasSuffix(r.path, "{path}") {
		target += "/" + proxiedPath
	}
	req := must(http.NewRequestWithContext(ctx, r.method, target, strings.NewReader(r.proxyBody())))
	req.URL.RawQuery = query.Encode()
	resp, err := (&http.Client{Transport: proxy}).Do(req)
	if err != nil {
		return "", err
	}
	body, err := readAll(resp.Body, nil)
	return cmp.Or(resp.Header.Get("Answer"), resp.Status+" "+body), err // the reply to HEAD has no body
}

// checkStream checks how a stream is asked for. The recorder refuses upgrades;
// what follows one is tested on a real server.
func (rec *recorder) checkStream(t *testing.T, r row, op operation) {
	cs := newClientset(t, &rest.Config{Host: rec.host, StreamProtocol: r.streamProtocol()}, sealed.Of(rec.cs.REST()).ContentType)
	upgrades := op.subresource != "log" && op.subresource != "proxy"
	sent := rec.record(func(w http.ResponseWriter, req *http.Request) {
		if path.Base(req.URL.Path) == sampleName {
			replyWith(`{"kind":"Pod","metadata":{"name":"sample"}}`)(w, req)
			return
		}
		w.Header().Set("Answer", "marker")
		if upgrades {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprintln(w, "marker")
	}, func() {
		got, err := useStream(t, cs, wireNamespace, r, op)
		if upgrades {
			require.True(t, apierrors.IsNotFound(err), err)
		} else {
			require.NoError(t, err)
			require.Contains(t, got, "marker")
		}
	})
	if op.subresource == "attach" { // it first gets the pod, whose container decides about the terminal
		require.Len(t, sent, 2)
		sent = sent[1:]
	}
	require.NotEmpty(t, sent)
	requireRequest(t, sent[0], r, sampleName, r.sampleOptions(t).query())
	require.Equal(t, upgrades, sent[0].Header.Get("Upgrade") != "")
	if op.subresource == "proxy" {
		require.Equal(t, r.proxyBody(), string(sent[0].body))
	} else {
		require.Empty(t, sent[0].body)
	}
}
