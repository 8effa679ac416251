package verbs

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/ledger"
	"github.com/kubeskiff/skiff/internal/verbs/prune"
	"github.com/kubeskiff/skiff/rest"
)

// Get reads one object.
func (e *Endpoint) Get(ctx context.Context, name string, opts rest.GetOptions) (codec.Object, error) {
	obj, err := e.get(ctx, name, opts)
	return obj, e.Explain("get", name, err)
}

func (e *Endpoint) get(ctx context.Context, name string, opts rest.GetOptions) (codec.Object, error) {
	path, err := e.ObjectPath(name)
	if err != nil {
		return nil, err
	}
	return e.object(ctx, e.request("get", http.MethodGet, path, opts.Query(), oneObject))
}

// Create adds an object to the collection.
func (e *Endpoint) Create(ctx context.Context, obj codec.Object, opts rest.CreateOptions) (codec.Object, error) {
	e, name, err := e.placeOf(obj)
	if err == nil && name != "" {
		err = checkSegment("name", name)
	}
	var r rest.Request
	if err == nil {
		r.Path, err = e.CollectionPath()
	}
	if err == nil {
		r, err = e.withObject(e.request("create", http.MethodPost, r.Path, opts.Query(), oneObject), obj)
	}
	if err != nil {
		return nil, e.Explain("create", name, err)
	}
	if e.Resource.Kind == "Binding" && e.Resource.Group == "" {
		return e.sendForStatus(ctx, name, r, obj)
	}
	return e.write(ctx, name, r)
}

// CreateFor posts obj to a subresource of the named object. Where the server
// answers with a bare Status, as for an eviction, the result is obj itself.
func (e *Endpoint) CreateFor(ctx context.Context, name string, obj codec.Object, opts rest.CreateOptions) (codec.Object, error) {
	e, r, err := e.objectRequest("create", http.MethodPost, name, obj, opts.Query())
	if err != nil {
		return nil, err
	}
	result, err := e.sendForStatus(ctx, name, r, obj)
	if e.Kind == eviction && apierrors.IsBadRequest(err) && strings.Contains(err.Error(), "cannot be handled as a Eviction") {
		// Before 1.22 a server knows the same body only under its older version.
		return e.As(e.Type, eviction.GroupKind().WithVersion("v1beta1")).CreateFor(ctx, name, obj, opts)
	}
	return result, err
}

var eviction = schema.GroupVersionKind{Group: "policy", Version: "v1", Kind: "Eviction"}

// Patch changes the named object, or its subresource.
func (e *Endpoint) Patch(ctx context.Context, name string, patchType types.PatchType, patch []byte, opts rest.PatchOptions) (codec.Object, error) {
	path, err := e.ObjectPath(name)
	if err != nil {
		return nil, e.Explain("patch", name, err)
	}
	patchAs := func(e *Endpoint) (codec.Object, error) {
		return e.write(ctx, name, withBody(e.request("patch", http.MethodPatch, path, opts.Query(), oneObject), string(patchType), patch))
	}
	sameKind := e.Subresource == "" || e.Subresource == "status" || e.Kind != e.Resource.GroupVersionKind()
	if sameKind || e.Subresource != "scale" && !e.Type.Unstructured() {
		return patchAs(e)
	}
	// An unstructured object can hold whatever kind the subresource has.
	scale, err := patchAs(e.As(untyped, schema.GroupVersionKind{}))
	if err != nil || e.Type.Unstructured() {
		return scale, err
	}
	// The Go type cannot hold a Scale. The result gets no resourceVersion, which
	// would let an update replace the object with this shell.
	obj := e.Type.New()
	e.setKind(obj)
	obj.SetNamespace(scale.GetNamespace())
	obj.SetName(scale.GetName())
	obj.SetUID(scale.GetUID())
	return obj, nil
}

// objectRequest prepares to send obj to the named object's path. It also
// returns the endpoint in the object's namespace.
func (e *Endpoint) objectRequest(verb, method, name string, obj codec.Object, query url.Values) (*Endpoint, rest.Request, error) {
	e, path, err := e.pathFor(name, obj)
	var r rest.Request
	if err == nil {
		r, err = e.withObject(e.request(verb, method, path, query, oneObject), obj)
	}
	return e, r, e.Explain(verb, name, err)
}

// pathFor returns the path of the named object, if obj agrees that it belongs
// there, and the endpoint in its namespace.
func (e *Endpoint) pathFor(name string, obj codec.Object) (_ *Endpoint, path string, _ error) {
	e, stated, err := e.placeOf(obj)
	switch {
	case err != nil:
		return e, "", err
	case stated != "" && stated != name && e.Kind.Kind != "TokenRequest":
		return e, "", fmt.Errorf("the object is named %q", stated)
	}
	path, err = e.ObjectPath(name)
	return e, path, err
}

// NameOf returns an object's name, or "" for a nil object.
func NameOf(obj codec.Object) string {
	if isNil(obj) {
		return ""
	}
	return obj.GetName()
}

func isNil(obj codec.Object) bool { return obj == nil || reflect.ValueOf(obj).IsNil() }

// placeOf returns an object's name and the endpoint that it belongs to: e, or
// e in the object's namespace if e has none.
func (e *Endpoint) placeOf(obj codec.Object) (_ *Endpoint, name string, err error) {
	if isNil(obj) {
		return e, "", errors.New("the object is nil")
	}
	switch namespace := obj.GetNamespace(); {
	case !e.Resource.Namespaced:
		if namespace != "" && metav1.GetControllerOfNoCopy(obj) != nil {
			err = fmt.Errorf("the resource is cluster-scoped, so an owner in namespace %q cannot own it, and it would outlive that owner", namespace)
		}
	case e.Namespace == "" && namespace == "":
		err = errNoNamespace
	case e.Namespace == "":
		e = e.In(namespace)
	case namespace != "" && namespace != e.Namespace:
		err = fmt.Errorf("the object says that it is in namespace %q", namespace)
	}
	return e, obj.GetName(), err
}

func (e *Endpoint) withObject(r rest.Request, obj codec.Object) (rest.Request, error) {
	if e.Type.MetadataOnly() {
		return r, errors.New("writing metadata alone would erase the rest of the object; use Patch")
	}
	media := e.bodyMedia()
	body, err := e.encode(obj, media)
	return withBody(r, media, body), err
}

// encode returns all of obj, with the endpoint's kind.
func (e *Endpoint) encode(obj codec.Object, media string) (body []byte, err error) {
	if media == codec.MediaProtobuf || !e.Type.Sparse() {
		return e.Type.Encode(obj, e.Kind, media)
	}
	e.Type.WithKind(obj, e.Kind, func(obj codec.Object) { body, err = prune.Whole(obj) })
	if media == codec.MediaYAML {
		body = codec.JSONAsYAML(body)
	}
	return body, err
}

func withBody(r rest.Request, contentType string, body []byte) rest.Request {
	r.Header["Content-Type"] = []string{contentType}
	r.Body = body
	return r
}

// write sends a request whose reply is the object as it now stands.
func (e *Endpoint) write(ctx context.Context, name string, r rest.Request) (obj codec.Object, err error) {
	err = e.change(ctx, name, r, func(w codec.Wire, kind string, write *ledger.Write) error {
		if obj, err = e.decodeReply(w, kind); err == nil {
			e.written(write, obj, w)
		}
		return err
	})
	return obj, e.Explain(r.Verb, name, err)
}

// sendForStatus is write for requests that may be answered with a bare Status.
func (e *Endpoint) sendForStatus(ctx context.Context, name string, r rest.Request, sent codec.Object) (obj codec.Object, err error) {
	read := func(w codec.Wire, kind string) (err error) {
		if isStatus(w, kind) {
			obj = sent
			return w.StatusError()
		}
		obj, err = e.decodeReply(w, kind)
		return err
	}
	if e.isCore("bindings") || e.isCore("pods") && e.Subresource == "binding" {
		err = e.bind(ctx, name, r, sent, read)
	} else {
		err = e.change(ctx, name, r, func(w codec.Wire, kind string, _ *ledger.Write) error { return read(w, kind) })
	}
	if err != nil {
		return nil, e.Explain(r.Verb, name, err)
	}
	return obj, nil
}

func isStatus(w codec.Wire, kind string) bool {
	if !w.Protobuf {
		status, _ := w.Status()
		kind = status.Kind
	}
	return kind == "Status"
}
