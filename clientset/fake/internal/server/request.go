package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kubeskiff/skiff/clientset/fake/internal/kinds"
)

const maxBodyBytes = 3 << 20 // as on a real server

// Request is an HTTP request in the API's terms.
type Request struct {
	HTTP *http.Request
	Verb string

	// Resource is zero outside the resource paths, as in discovery.
	Resource                     schema.GroupVersionResource
	Namespace, Name, Subresource string

	// Body is JSON whatever the client sent, but a patch stays as it came.
	Body      []byte
	mediaType string
}

var verbs = map[string]string{
	http.MethodGet: "get", http.MethodPost: "create", http.MethodPut: "update",
	http.MethodPatch: "patch", http.MethodDelete: "delete",
}

func parse(hr *http.Request) *Request {
	r := &Request{HTTP: hr, Verb: verbs[hr.Method]}
	var version schema.GroupVersion
	parts := strings.Split(strings.Trim(hr.URL.Path, "/"), "/")
	switch {
	case len(parts) > 2 && parts[0] == "api":
		version, parts = schema.GroupVersion{Version: parts[1]}, parts[2:]
	case len(parts) > 3 && parts[0] == "apis":
		version, parts = schema.GroupVersion{Group: parts[1], Version: parts[2]}, parts[3:]
	default:
		return r
	}
	if len(parts) > 1 && parts[0] == "watch" && r.Verb == "get" {
		r.Verb, parts = "watch", parts[1:]
	}
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		r.Namespace, parts = parts[1], parts[2:]
	}
	r.Resource = version.WithResource(parts[0])
	if len(parts) > 1 {
		r.Name, r.Subresource = parts[1], strings.Join(parts[2:], "/")
		if strings.HasPrefix(r.Subresource, "proxy/") {
			r.Subresource = "proxy"
		}
		return r
	}
	switch {
	case r.Verb == "get" && r.flag("watch"):
		r.Verb = "watch"
	case r.Verb == "get":
		r.Verb = "list"
	case r.Verb == "delete":
		r.Verb = "deletecollection"
	}
	return r
}

// flag reads a boolean query parameter as a real server does.
func (r *Request) flag(name string) (set bool) {
	values := r.HTTP.URL.Query()[name]
	_ = runtime.Convert_Slice_string_To_bool(&values, &set, nil) // takes any text
	return set
}

func (r *Request) readBody(w http.ResponseWriter, served kinds.Set) error {
	r.mediaType, _, _ = mime.ParseMediaType(r.HTTP.Header.Get("Content-Type"))
	data, err := io.ReadAll(http.MaxBytesReader(w, r.HTTP.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("limit is %d", maxBodyBytes))
	}
	switch {
	case err != nil, len(data) == 0:
	case r.Verb == "patch", r.Subresource == "proxy", r.mediaType == "", r.mediaType == runtime.ContentTypeJSON:
		r.Body = data
	case r.mediaType == runtime.ContentTypeYAML:
		r.Body, err = yaml.YAMLToJSON(data)
	case r.mediaType == runtime.ContentTypeProtobuf:
		r.Body, err = protobufToJSON(data, served)
	default:
		return unsupportedMediaType(r.mediaType, runtime.ContentTypeJSON, runtime.ContentTypeYAML, runtime.ContentTypeProtobuf)
	}
	if err != nil {
		return apierrors.NewBadRequest("read the body: " + err.Error())
	}
	return nil
}

func protobufToJSON(data []byte, served kinds.Set) ([]byte, error) {
	data, ok := bytes.CutPrefix(data, []byte("k8s\x00"))
	if !ok {
		return nil, errors.New("it lacks the protobuf prefix")
	}
	var envelope runtime.Unknown
	if err := envelope.Unmarshal(data); err != nil {
		return nil, err
	}
	gvk := envelope.GroupVersionKind()
	obj := newBody(gvk, served)
	message, ok := obj.(interface{ Unmarshal([]byte) error })
	if !ok {
		return nil, fmt.Errorf("the kind %q in %q has no protobuf form", gvk.Kind, gvk.GroupVersion())
	}
	if err := message.Unmarshal(envelope.Raw); err != nil {
		return nil, err
	}
	obj.GetObjectKind().SetGroupVersionKind(gvk)
	return json.Marshal(obj)
}

// newBody returns the Go type of a request's body, or nil.
func newBody(gvk schema.GroupVersionKind, served kinds.Set) runtime.Object {
	if kind := served.ByKind(gvk); kind != nil && !kind.Custom() {
		return kind.New()
	}
	switch gvk.Kind {
	case "DeleteOptions":
		return new(metav1.DeleteOptions)
	case "Eviction":
		return kinds.Eviction.New()
	case "Scale":
		return kinds.Scale.New()
	case "TokenRequest":
		return new(authenticationv1.TokenRequest)
	}
	return nil
}
