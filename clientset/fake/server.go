package fake

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"testing"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/fake/internal/kinds"
	"github.com/kubeskiff/skiff/clientset/fake/internal/registry"
	"github.com/kubeskiff/skiff/clientset/fake/internal/server"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/rest"
)

// Server is an API server in memory. It is safe for concurrent use.
type Server struct {
	registry  *registry.Registry
	handler   *server.Handler
	http      *http.Server
	pipes     *pipeListener
	transport *http.Transport
	lifetime  context.Context // ends every request when the server closes
	cancel    context.CancelFunc
	running   sync.WaitGroup // listeners and handlers

	mu           sync.Mutex // guards the fields below, and additions to running
	closed       bool
	clients      []*clientset.Clientset
	requests     []Request
	interceptors []*Interceptor
}

// NewServer returns a server that is closed when the test ends. It serves every
// kind in the clientset, and the given custom resources as if each had a CRD
// with the status subresource and a schema that allows any field.
func NewServer(t testing.TB, custom ...typed.Resource) *Server {
	t.Helper()
	s, err := Start(custom...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// Start is [NewServer] outside a test. The caller closes the server.
func Start(custom ...typed.Resource) (*Server, error) {
	var served kinds.Set
	for _, r := range custom {
		if r.Version == "" || r.Kind == "" || r.Plural == "" {
			return nil, fmt.Errorf("serve %+v: a resource needs a Version, a Kind and a Plural", r)
		}
		if served.ByResource(r.GroupResource().WithVersion(r.Version)) == nil {
			served = served.Plus(kinds.Schemaless(r.GroupVersionKind(), r.Plural, r.Namespaced))
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{registry: registry.New(served), pipes: newPipeListener(), lifetime: ctx, cancel: cancel}
	s.handler = server.New(s.registry, s.observe)
	s.http = &http.Server{Handler: s}
	s.transport = &http.Transport{DialContext: s.pipes.dial}
	return s, s.serve(s.pipes)
}

// Config returns a new config whose Transport reaches the server without a socket.
func (s *Server) Config() *rest.Config {
	return &rest.Config{Host: "http://fake.invalid", Namespace: "default", Transport: s.transport}
}

// Listen also serves on a loopback port, for kubectl and other clients, and
// returns the URL. It asks for no credentials.
func (s *Server) Listen() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return "http://" + listener.Addr().String(), s.serve(listener)
}

func (s *Server) serve(listener net.Listener) error {
	if !s.enter() {
		listener.Close()
		return errClosed
	}
	go func() {
		defer s.running.Done()
		_ = s.http.Serve(listener) // returns when the server closes
	}()
	return nil
}

// enter adds one to running, unless the server is closed.
func (s *Server) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.running.Add(1)
	}
	return !s.closed
}

// ServeHTTP serves the Kubernetes API.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.enter() {
		http.Error(w, errClosed.Error(), http.StatusServiceUnavailable)
		return
	}
	defer s.running.Done()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(s.lifetime, cancel)()
	s.handler.ServeHTTP(w, r.WithContext(ctx))
}

// Close ends all requests and waits for them. Later calls do nothing.
func (s *Server) Close() {
	s.mu.Lock()
	s.closed = true
	clients := s.clients
	s.clients = nil
	s.mu.Unlock()
	for _, cs := range clients {
		cs.Close()
	}
	s.http.Close()
	s.cancel()
	s.running.Wait()
	s.transport.CloseIdleConnections()
}

// CollectGarbage makes the server do the work of a cluster's garbage collector
// and namespace controller from now on. Each delete has had its effect on
// dependents, or on a namespace's contents, by the time it returns.
func (s *Server) CollectGarbage() { s.registry.CollectGarbage() }
