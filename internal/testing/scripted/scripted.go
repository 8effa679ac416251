// Package scripted is an API server whose every reply a test writes out, for
// the faults that a real one cannot be made to show. It needs no socket and no
// goroutine, so it works inside testing/synctest.
package scripted

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/internal/testing/logtest"
	"github.com/kubeskiff/skiff/rest"
)

// Server hands each request to the test.
type Server struct {
	t     testing.TB
	calls chan *Call
	log   *logtest.Buffer
}

// New returns a server, and a client of it that is closed when the test ends.
func New(t testing.TB) (*Server, *rest.Client) {
	s := &Server{t, make(chan *Call), new(logtest.Buffer)}
	client, err := rest.NewClient(&rest.Config{Host: "http://scripted.invalid", Transport: s, Logger: s.log.Logger()})
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return s, client
}

// Log returns what the client has logged.
func (s *Server) Log() string { return s.log.String() }

// Call is a request that waits for its reply.
type Call struct {
	*http.Request
	Query url.Values

	t       testing.TB
	replies chan *http.Response // nil for a refused connection
}

// RoundTrip waits for the test to answer.
func (s *Server) RoundTrip(req *http.Request) (*http.Response, error) {
	call := &Call{req, req.URL.Query(), s.t, make(chan *http.Response, 1)}
	for calls := s.calls; ; calls = nil {
		select {
		case calls <- call:
		case resp := <-call.replies:
			if resp == nil {
				return nil, errors.New("connection refused")
			}
			return resp, nil
		case <-req.Context().Done():
			return nil, req.Context().Err()
		}
	}
}

// Within returns the next request, or nil if none comes in time.
func (s *Server) Within(d time.Duration) *Call {
	select {
	case call := <-s.calls:
		return call
	case <-time.After(d):
		return nil
	}
}

// Next returns the next request, which must come.
func (s *Server) Next() *Call {
	s.t.Helper()
	call := s.Within(5 * time.Minute)
	require.NotNil(s.t, call, "the client sent no request")
	return call
}

// NextWatch requires the next request to be a watch from a version, and opens it.
func (s *Server) NextWatch(version string) *Stream {
	s.t.Helper()
	call := s.Next()
	require.Equal(s.t, []string{"true", version}, []string{call.Query.Get("watch"), call.Query.Get("resourceVersion")}, call.URL)
	return call.Stream()
}

// NextList requires the next request to be a list, and answers it.
func (s *Server) NextList(meta metav1.ListMeta, items ...any) *Call {
	s.t.Helper()
	call := s.Next()
	require.False(s.t, call.Query.Has("watch"), call.URL)
	call.Reply(map[string]any{"metadata": meta, "items": items})
	return call
}

// Text returns the request's body.
func (c *Call) Text() string {
	body, err := io.ReadAll(c.Body)
	require.NoError(c.t, err)
	return string(body)
}

// Refuse fails the connection.
func (c *Call) Refuse() { c.replies <- nil }

// Open starts a reply, whose body the test then writes.
func (c *Call) Open(code int, contentType string) *Stream {
	body, writer := io.Pipe()
	context.AfterFunc(c.Context(), func() { writer.CloseWithError(c.Context().Err()) })
	c.replies <- &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {contentType}}, Body: body, Request: c.Request, ContentLength: -1}
	return &Stream{writer, c}
}

// Stream starts the reply to a watch.
func (c *Call) Stream() *Stream { return c.Open(http.StatusOK, "application/json") }

// Reply answers with an object.
func (c *Call) Reply(obj any) { c.Stream().write(obj).End() }

// Fail answers with an error's Status.
func (c *Call) Fail(err *apierrors.StatusError) {
	c.Open(int(err.ErrStatus.Code), "application/json").write(statusOf(err)).End()
}

func statusOf(err *apierrors.StatusError) metav1.Status {
	status := err.ErrStatus
	status.Kind, status.APIVersion = "Status", "v1"
	return status
}

// Stream is an open reply. Each write returns once the client has read it, or
// has gone.
type Stream struct {
	*io.PipeWriter
	Call *Call
}

func (s *Stream) write(value any) *Stream {
	data, err := json.Marshal(value)
	require.NoError(s.Call.t, err)
	_, _ = s.Write(data) // a client that has gone shows in what it does next
	return s
}

// Send sends one event for each object.
func (s *Stream) Send(eventType watch.EventType, objects ...any) *Stream {
	for _, obj := range objects {
		s.write(map[string]any{"type": eventType, "object": obj})
	}
	return s
}

// Sync sends a streaming list, with its closing bookmark.
func (s *Stream) Sync(version string, objects ...any) *Stream {
	end := Object("", "", version)
	end.Annotations = map[string]string{metav1.InitialEventsAnnotationKey: "true"}
	return s.Send(watch.Added, objects...).Send(watch.Bookmark, end)
}

// Fail sends an ERROR event, and ends the stream.
func (s *Stream) Fail(err *apierrors.StatusError) { s.Send(watch.Error, statusOf(err)).End() }

// End ends the reply in good order.
func (s *Stream) End() { _ = s.Close() }

// Break ends the reply as a lost connection does.
func (s *Stream) Break() { _ = s.CloseWithError(errors.New("connection reset")) }

// Object returns a ConfigMap in namespace "web".
func Object(name, uid, version string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "web", Name: name, UID: types.UID(uid), ResourceVersion: version}}
}

// Undecodable is Object with a field of the wrong type.
func Undecodable(name, uid, version string) any {
	return map[string]any{"metadata": Object(name, uid, version).ObjectMeta, "data": 7}
}

// At returns the metadata of a list's last page.
func At(version string) metav1.ListMeta { return metav1.ListMeta{ResourceVersion: version} }
