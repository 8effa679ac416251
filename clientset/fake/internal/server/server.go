// Package server is the in-memory server's HTTP side. It reads requests,
// passes them to the registry, and writes replies in the form asked for.
package server

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset/fake/internal/kinds"
	"github.com/kubeskiff/skiff/clientset/fake/internal/registry"
)

// Handler serves the Kubernetes API from a registry.
type Handler struct {
	registry  *registry.Registry
	intercept func(*Request) error

	mu      sync.Mutex    // guards the fields below
	dropped chan struct{} // closed to end the watches that are open
	logs    map[container]string
	logged  chan struct{} // closed when a log is set
	exec    func(context.Context, Exec) int
}

// New returns a handler that shows each request to intercept first. An error
// from intercept is the reply.
func New(r *registry.Registry, intercept func(*Request) error) *Handler {
	return &Handler{registry: r, intercept: intercept, dropped: make(chan struct{}), logs: map[container]string{}, logged: make(chan struct{})}
}

var errNoSuchPath = registry.Failure(http.StatusNotFound, metav1.StatusReasonNotFound, "the server could not find the requested resource")

// A call is one request with its reply.
type call struct {
	*Request
	writer http.ResponseWriter
	target registry.Target
	format format
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := &call{writer: w}
	if err := h.serve(c, r); err != nil {
		c.fail(err)
	}
}

// serve returns an error only if it has not begun the reply.
func (h *Handler) serve(c *call, r *http.Request) (err error) {
	c.Request = parse(r)
	unreadable := c.readBody(c.writer, h.registry.Kinds())
	if err := h.intercept(c.Request); err != nil {
		return err
	}
	if unreadable != nil {
		return unreadable
	}
	served := h.registry.Kinds()
	if c.Resource.Resource == "" {
		return describe(c, served)
	}
	c.target, err = resolve(c.Request, served)
	if err != nil {
		return err
	}
	switch c.Subresource {
	case "log":
		return h.serveLogs(c)
	case "exec":
		return h.serveExec(c)
	}
	c.format, err = negotiate(c.Request)
	if err != nil {
		return err
	}
	return h.serveVerb(c)
}

// resolve finds what a request addresses, and checks that it takes the verb.
func resolve(r *Request, served kinds.Set) (registry.Target, error) {
	kind := served.ByResource(r.Resource)
	t := registry.Target{Kind: kind, Namespace: r.Namespace, Name: r.Name, Subresource: r.Subresource}
	switch {
	case kind == nil, !kind.Namespaced && r.Namespace != "", kind.Namespaced && r.Namespace == "" && r.Name != "":
		return t, errNoSuchPath
	case !kind.Has(r.Subresource) && kind.Custom():
		return t, apierrors.NewNotFound(kind.Resource(), r.Name)
	case !kind.Has(r.Subresource):
		return t, errNoSuchPath
	case slices.Contains([]string{"attach", "portforward", "proxy", "token"}, r.Subresource):
		return t, kinds.Unsupported("does not serve %s/%s", kind.Plural, r.Subresource)
	}
	wrongPath := false
	switch r.Verb {
	case "create", "deletecollection":
		wrongPath = kind.Namespaced && r.Namespace == "" || r.Name != "" && r.Subresource == ""
	case "update", "patch":
		wrongPath = r.Name == ""
	}
	if wrongPath || !slices.Contains(kind.VerbsOf(r.Subresource), r.Verb) {
		return t, apierrors.NewMethodNotSupported(kind.Resource(), r.Verb)
	}
	// Reviews and the like are not stored: a server computes each answer.
	if !slices.Contains(kind.Verbs, "watch") && kind.GroupVersionKind != kinds.Binding.GroupVersionKind {
		return t, kinds.Unsupported("cannot work out a %s", kind.Kind)
	}
	return t, nil
}

func unsupportedMediaType[T ~string](got string, accepted ...T) error {
	return registry.Failure(http.StatusUnsupportedMediaType, metav1.StatusReasonUnsupportedMediaType,
		fmt.Sprintf("the body has the media type %q, not one of %s", got, strings.Trim(fmt.Sprint(accepted), "[]")))
}
