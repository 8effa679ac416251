package fake

import (
	"context"
	"net/url"
	"slices"

	"github.com/kubeskiff/skiff/clientset/fake/internal/server"
)

// Request is a request that the server received. Its Query and Body are
// shared, and must not be changed.
type Request struct {
	// Verb is get, list, watch, create, update, patch, delete or
	// deletecollection, as in RBAC. An apply is a patch.
	Verb string
	// Resource is the plural, such as "pods". It is empty, as are Group and
	// Version, for discovery and other paths that name none.
	Group, Version, Resource string
	Subresource              string
	// Name is empty for a create, whose name is in Body.
	Namespace, Name string

	Path  string
	Query url.Values
	// Body is JSON whatever the client sent, but a patch is as it came.
	Body []byte
}

// Requests returns the requests received so far, oldest first, whether or not
// they succeeded.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// An Interceptor sees a request before the server acts on it. Returning nil lets
// it proceed. An error is the reply: one from apierrors keeps its status, and
// any other is a 500.
//
// To delay a request, block; ctx ends when the client gives up or the server
// closes. An Interceptor may call the server, and runs concurrently for
// concurrent requests.
type Interceptor func(ctx context.Context, r Request) error

// Intercept adds an interceptor after those already there, until remove is called.
func (s *Server) Intercept(intercept Interceptor) (remove func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.interceptors = append(s.interceptors, &intercept)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.interceptors = slices.DeleteFunc(s.interceptors, func(i *Interceptor) bool { return i == &intercept })
	}
}

// observe records a request and shows it to the interceptors.
func (s *Server) observe(r *server.Request) error {
	request := Request{
		Verb: r.Verb, Group: r.Resource.Group, Version: r.Resource.Version, Resource: r.Resource.Resource,
		Subresource: r.Subresource, Namespace: r.Namespace, Name: r.Name,
		Path: r.HTTP.URL.Path, Query: r.HTTP.URL.Query(), Body: r.Body,
	}
	s.mu.Lock()
	s.requests = append(s.requests, request)
	interceptors := slices.Clone(s.interceptors)
	s.mu.Unlock()
	for _, intercept := range interceptors {
		if err := (*intercept)(r.HTTP.Context(), request); err != nil {
			return err
		}
	}
	return nil
}

// DropWatches ends the open watches, as a server that restarts does. Clients
// can resume from where they were.
func (s *Server) DropWatches() { s.handler.DropWatches() }

// ExpireWatches forgets all history. Open watches end with 410 Expired, as does
// any later use of an earlier resourceVersion or continue token, so clients
// must list again.
func (s *Server) ExpireWatches() { s.registry.Compact() }
