package conformance

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/yaml"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/transport/sealed"
	"github.com/kubeskiff/skiff/rest"
)

const (
	wireNamespace = "web"
	samplePatch   = `{"metadata":{"annotations":{"step":"patched"}}}`
)

// sampleOptions has a value, other than the default, for every option in the rows.
var sampleOptions = options{
	"allowWatchBookmarks": true, "continue": "next+page=", "dryRun": []string{"All"}, "exact": true, "export": true,
	"fieldManager": "me & you", "fieldSelector": "metadata.name=" + sampleName, "fieldValidation": "Strict", "force": true,
	"gracePeriodSeconds": 0, "ignoreStoreReadErrorWithClusterBreakingPotential": true, "labelSelector": "app in (a,b)", "limit": 7,
	"orphanDependents": false, "pretty": true, "propagationPolicy": "Foreground", "resourceVersion": "42",
	"resourceVersionMatch": "NotOlderThan", "sendInitialEvents": false, "timeoutSeconds": 300, "watch": true,

	"command": []string{"sh", "-c", "a & b"}, "container": "app", "follow": true, "insecureSkipTLSVerifyBackend": true,
	"limitBytes": 900, "previous": true, "sinceSeconds": 60, "tailLines": 0, "timestamps": true,
	"stdin": true, "stdout": true, "stderr": true, "tty": true, "ports": samplePort, "path": "/metrics",
}

func (r row) sampleOptions(t *testing.T) options {
	o := options{}
	for _, name := range r.options {
		require.Contains(t, sampleOptions, name)
		o[name] = sampleOptions[name]
	}
	return o
}

func (o options) query() url.Values {
	query := url.Values{}
	for name, value := range o {
		if list, ok := value.([]string); ok {
			query[name] = list
		} else {
			query.Set(name, fmt.Sprint(value))
		}
	}
	return query
}

// recorder is a server that notes each request and gives a prepared reply.
type recorder struct {
	host string
	cs   *clientset.Clientset

	mu       sync.Mutex // guards the rest
	reply    http.HandlerFunc
	requests []request
}

type request struct {
	*http.Request
	body []byte
}

func newRecorder(t *testing.T, contentType string) *recorder {
	rec := &recorder{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		rec.mu.Lock()
		rec.requests = append(rec.requests, request{r, body})
		reply := rec.reply
		rec.mu.Unlock()
		reply(w, r)
	}))
	t.Cleanup(server.Close)
	rec.host = server.URL
	rec.cs = newClientset(t, &rest.Config{Host: server.URL}, contentType)
	return rec
}

func newClientset(t *testing.T, cfg *rest.Config, contentType string) *clientset.Clientset {
	own := *cfg
	own.ContentType = contentType
	own.Logger = slog.New(slog.DiscardHandler) // the warnings about deprecated versions
	cs, err := clientset.NewForConfig(&own)
	require.NoError(t, err)
	t.Cleanup(cs.Close)
	return cs
}

// record returns the requests that do causes.
func (rec *recorder) record(reply http.HandlerFunc, do func()) []request {
	rec.mu.Lock()
	rec.reply, rec.requests = reply, nil
	rec.mu.Unlock()
	do()
	rec.mu.Lock()
	defer rec.mu.Unlock()
	return rec.requests
}

func replyWith(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintln(w, body)
		if r.URL.Query().Has("watch") && r.Method == http.MethodGet {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}
	}
}

// requireRequest checks a request's line against its row. Servers ignore a
// trailing slash, which the rows have for some documents.
func requireRequest(t *testing.T, got request, r row, name string, query url.Values) {
	t.Helper()
	require.Equal(t, r.method, got.Method)
	require.Equal(t, strings.TrimSuffix(r.pathTo(wireNamespace, name), "/"), strings.TrimSuffix(got.URL.EscapedPath(), "/"))
	require.Equal(t, query, got.URL.Query())
}

func TestEveryRowSendsItsRequest(t *testing.T) {
	all, samples := rows(), fixturesIn(wireNamespace)
	require.Len(t, all, 844)
	var recorders []*recorder
	for _, contentType := range []string{"", rest.ContentTypeJSON, rest.ContentTypeYAML} {
		recorders = append(recorders, newRecorder(t, contentType))
	}
	for _, r := range all {
		t.Run(r.id, func(t *testing.T) {
			for _, rec := range recorders {
				switch op, ok := r.operation(); {
				case !ok:
					rec.checkDocument(t, r)
				case op.streams():
					rec.checkStream(t, r, op)
				case op.verb == "list": // its watch option makes it another call
					rec.checkObjects(t, r, op, samples)
					rec.checkObjects(t, r, op.with("watch"), samples)
				default:
					rec.checkObjects(t, r, op, samples)
				}
			}
		})
	}
}

func (rec *recorder) checkDocument(t *testing.T, r row) {
	sent := rec.record(replyWith(documentReply(r)), func() {
		found, err := readDocument(t.Context(), rec.cs.Discovery(), r)
		require.NoError(t, err)
		require.Contains(t, found, "marker")
	})
	if r.id == "Apis.getAPIVersions" { // the core group is read first
		sent = sent[1:]
	}
	require.Len(t, sent, 1)
	requireRequest(t, sent[0], r, "", r.sampleOptions(t).query())
	require.Empty(t, sent[0].body)
}

// objectOf returns the fixture for an operation's bodies, and their kind.
func objectOf(t *testing.T, cs *clientset.Clientset, op operation, samples fixtures) (typed.Object, schema.GroupVersionKind) {
	goType := findCall(t, cs, op, "").bodyType()
	if goType == nil {
		read := op.with("get")
		if op.subresource != "scale" {
			read.subresource = ""
		}
		goType = findCall(t, cs, read, "").method.Type().Out(0)
	}
	kind := op.bodyKind(goType.Elem().Name())
	if op.Group == custom.Group {
		kind = op.bodyKind(customKind(op))
	}
	return samples.object(t, kind, goType), kind
}

func (rec *recorder) checkObjects(t *testing.T, r row, op operation, samples fixtures) {
	c := findCall(t, rec.cs, op, wireNamespace)
	body, kind := objectOf(t, rec.cs, op, samples)
	stored, _ := objectOf(t, rec.cs, op, samples)
	stored.GetObjectKind().SetGroupVersionKind(kind)
	args := arguments{name: body.GetName(), body: body, patch: samplePatch, options: r.sampleOptions(t)}

	reply := string(must(json.Marshal(stored)))
	switch op.verb {
	case "list", "deletecollection":
		reply = fmt.Sprintf(`{"apiVersion": %q, "kind": "%sList", "metadata": {}, "items": [%s]}`, kind.GroupVersion(), kind.Kind, reply)
	case "watch", watchList, watchOne:
		reply = fmt.Sprintf(`{"type": "ADDED", "object": %s}`, reply)
	}
	switch op.verb {
	case "list":
		delete(args.options, "watch")
	case watchList: // a selector for one name would choose that object's path
		args.options["fieldSelector"] = "metadata.name!=other"
	}
	query := args.options.query()
	if op.watches() { // a watch always asks for bookmarks, to resume from
		query.Set("allowWatchBookmarks", "true")
	}

	sent := rec.record(replyWith(reply), func() {
		result, err := c.do(t, args)
		require.NoError(t, err)
		switch {
		case op.watches():
			require.Equal(t, tree(stored), tree(awaitEvent(t, result, watch.Added)))
		case op.verb == "list":
			require.Equal(t, tree([]typed.Object{stored}), tree(items(result)))
		case result.IsValid():
			require.Equal(t, tree(stored), tree(result.Interface()))
		}
	})
	require.Len(t, sent, 1)
	requireRequest(t, sent[0], r, args.name, query)

	switch got := sent[0]; r.method {
	case http.MethodGet:
		require.Empty(t, got.body)
	case http.MethodPatch:
		require.Equal(t, "application/merge-patch+json", got.Header.Get("Content-Type"))
		require.Equal(t, samplePatch, string(got.body))
	case http.MethodDelete: // a server reads the body in preference to the query
		want := &metav1.DeleteOptions{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"}}
		args.options.fill(reflect.ValueOf(want).Elem())
		require.JSONEq(t, string(must(json.Marshal(want))), string(got.body))
	default:
		if setting := sealed.Of(rec.cs.REST()).ContentType; setting != "" {
			require.Equal(t, setting, got.Header.Get("Content-Type"))
		}
		require.Equal(t, tree(stored), decodeBody(t, got, reflect.TypeOf(body)))
	}
}

// decodeBody reads an object as a server would, with none of Skiff's code.
func decodeBody(t *testing.T, r request, goType reflect.Type) (form any) {
	if slices.Contains([]string{rest.ContentTypeJSON, rest.ContentTypeYAML}, r.Header.Get("Content-Type")) {
		require.NoError(t, yaml.Unmarshal(r.body, &form))
		return form
	}
	require.Equal(t, rest.ContentTypeProtobuf, r.Header.Get("Content-Type"))
	require.Equal(t, protobufPrefix, string(r.body[:len(protobufPrefix)]))
	var envelope runtime.Unknown
	require.NoError(t, envelope.Unmarshal(r.body[len(protobufPrefix):]))
	obj := reflect.New(goType.Elem()).Interface().(typed.Object)
	require.NoError(t, obj.(generatedMessage).Unmarshal(envelope.Raw))
	obj.GetObjectKind().SetGroupVersionKind(schema.FromAPIVersionAndKind(envelope.APIVersion, envelope.Kind))
	return tree(obj)
}
