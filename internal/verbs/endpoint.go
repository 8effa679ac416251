package verbs

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/internal/transport/ledger"
	"github.com/kubeskiff/skiff/internal/transport/sealed"
	"github.com/kubeskiff/skiff/internal/verbs/apigroup"
	"github.com/kubeskiff/skiff/rest"
)

// Resource has the fields of typed.Resource, and converts from it.
type Resource struct {
	Group, Version, Kind, Plural string
	Namespaced                   bool
}

// GroupResource returns the name that all versions of the resource share.
func (r Resource) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: r.Group, Resource: r.Plural}
}

// GroupVersionKind returns the kind of the resource's objects.
func (r Resource) GroupVersionKind() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: r.Group, Version: r.Version, Kind: r.Kind}
}

// Endpoint is a resource, or one of its subresources, in one namespace or all,
// read and written as one Go type. It is immutable.
type Endpoint struct {
	Client      *rest.Client
	Resource    Resource
	Namespace   string
	Subresource string
	// Type and Kind describe the bodies, which for a subresource may be of a
	// kind of their own.
	Type *codec.Type
	Kind schema.GroupVersionKind
}

// New returns the endpoint of a resource.
func New(client *rest.Client, r Resource, namespace string, t *codec.Type) *Endpoint {
	return &Endpoint{Client: client, Resource: r, Namespace: namespace, Type: t, Kind: r.GroupVersionKind()}
}

// In returns the endpoint in another namespace.
func (e Endpoint) In(namespace string) *Endpoint {
	e.Namespace = namespace
	return &e
}

// Sub returns the endpoint of a subresource whose bodies are of the same kind.
func (e Endpoint) Sub(path ...string) *Endpoint {
	e.Subresource = strings.Join(path, "/")
	return &e
}

// As returns the endpoint with bodies of another type.
func (e Endpoint) As(t *codec.Type, kind schema.GroupVersionKind) *Endpoint {
	e.Type, e.Kind = t, kind
	return &e
}

// Metadata returns the endpoint for reading the objects' metadata alone.
func (e *Endpoint) Metadata() *Endpoint {
	return e.As(codec.TypeOf(reflect.TypeFor[*metav1.PartialObjectMetadata]()), e.Kind)
}

// Account returns what the client remembers about the resource.
func (e *Endpoint) Account() *ledger.Account {
	return sealed.Of(e.Client).Ledger.Account(e.Resource.GroupResource())
}

var errNoNamespace = errors.New("the resource is namespaced, and no namespace was given")

// CollectionPath returns the escaped path of the endpoint's objects.
func (e *Endpoint) CollectionPath() (string, error) { return e.path("", "") }

// ObjectPath returns the escaped path of one object, or of its subresource.
func (e *Endpoint) ObjectPath(name string) (string, error) {
	if e.Resource.Namespaced && e.Namespace == "" {
		return "", errNoNamespace
	}
	if err := checkSegment("name", name); err != nil {
		return "", err
	}
	return e.path("", name)
}

func (e *Endpoint) path(verb, name string) (string, error) {
	// Every verb starts here, so none sends a request for a type that cannot work.
	if e.Type != nil && e.Type.Err() != nil {
		return "", e.Type.Err()
	}
	var (
		path strings.Builder
		err  error
	)
	path.Grow(128)
	add := func(what, segment string) {
		if err == nil {
			err = checkSegment(what, segment)
		}
		path.WriteByte('/')
		path.WriteString(url.PathEscape(segment))
	}

	if e.Resource.Group == "" {
		path.WriteString("/api")
	} else {
		path.WriteString("/apis")
		add("group", e.Resource.Group)
	}
	add("version", e.Resource.Version)
	if verb != "" {
		add("verb", verb)
	}
	if e.Namespace != "" {
		if !e.Resource.Namespaced {
			return "", errors.New("the resource is cluster-scoped, so it has no namespace")
		}
		path.WriteString("/namespaces")
		add("namespace", e.Namespace)
	}
	add("resource's plural", e.Resource.Plural)
	if name != "" {
		add("name", name)
	}
	if e.Subresource != "" {
		for segment := range strings.SplitSeq(e.Subresource, "/") {
			add("subresource", segment)
		}
	}
	return path.String(), err
}

// checkSegment refuses what would address something else, even when escaped.
func checkSegment(what, segment string) error {
	switch {
	case segment == "":
		return fmt.Errorf("the %s is empty", what)
	case segment == "." || segment == ".." || strings.ContainsAny(segment, "/%"):
		return fmt.Errorf(`the %s %q is not valid: it may not be "." or "..", or contain "/" or "%%"`, what, segment)
	}
	return nil
}

// Explain puts what was tried in front of an error, unless that is nil.
func (e *Endpoint) Explain(verb, name string, err error) error {
	if err == nil {
		return nil
	}
	tried := verb + " " + e.label()
	if name != "" {
		tried += fmt.Sprintf(" %q", name)
	}
	if e.Namespace != "" {
		tried += fmt.Sprintf(" in namespace %q", e.Namespace)
	}
	return failure.WithStatus(fmt.Errorf("%s: %w", tried, err))
}

func (e *Endpoint) label() string {
	if e.Subresource == "" {
		return e.Resource.GroupResource().String()
	}
	return e.Resource.GroupResource().String() + "/" + e.Subresource
}

// shape is what a reply holds.
type shape int

const (
	oneObject shape = iota
	aList
	aStream
)

// The Accept values, which requests share and never change.
var (
	acceptJSON     = []string{codec.MediaJSON}
	acceptYAML     = []string{codec.MediaYAML + "," + codec.MediaJSON}
	acceptProtobuf = []string{codec.MediaProtobuf + "," + codec.MediaJSON}
)

// request starts a request whose reply has the given shape.
func (e *Endpoint) request(verb, method, path string, query url.Values, reply shape) rest.Request {
	return rest.Request{
		Method: method, Path: path, Query: query, Header: http.Header{"Accept": e.accept(reply)},
		Stream: reply == aStream, Verb: verb, Resource: e.label(),
	}
}

func (e *Endpoint) accept(reply shape) []string {
	setting := sealed.Of(e.Client).ContentType
	protobuf := (setting == "" || setting == codec.MediaProtobuf) && e.Type.Protobuf()
	switch {
	case e.Type.MetadataOnly():
		as := ";g=meta.k8s.io;v=v1;as=PartialObjectMetadata"
		if reply == aList {
			as += "List"
		}
		accept := codec.MediaJSON + as + "," + codec.MediaJSON
		if protobuf {
			accept = codec.MediaProtobuf + as + "," + accept
		}
		return []string{accept}
	case protobuf:
		return acceptProtobuf
	case setting == codec.MediaYAML && reply != aStream: // there are no YAML watches
		return acceptYAML
	}
	return acceptJSON
}

// bodyMedia chooses the encoding of a request. Protobuf goes only where it is
// known to be understood: a custom resource's handler panics on it.
func (e *Endpoint) bodyMedia() string {
	switch setting := sealed.Of(e.Client).ContentType; {
	case setting == codec.MediaJSON || setting == codec.MediaYAML:
		return setting
	case !apigroup.BuiltIn(e.Resource.Group) || !e.Type.Protobuf():
		return codec.MediaJSON
	case e.Type.BuiltIn() || setting == codec.MediaProtobuf:
		return codec.MediaProtobuf
	}
	return codec.MediaJSON
}
