package verbs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/verbs/carry"
	"github.com/kubeskiff/skiff/rest"
)

// Update replaces the named object, or its subresource.
func (e *Endpoint) Update(ctx context.Context, name string, obj codec.Object, opts rest.UpdateOptions) (codec.Object, error) {
	e, r, err := e.objectRequest("update", http.MethodPut, name, obj, opts.Query())
	if err != nil {
		return nil, err
	}
	if e.mayLackFields(obj) {
		body, err := e.withUnknownFields(ctx, name, obj)
		if err != nil {
			return nil, e.Explain("update", name, err)
		}
		r = withBody(r, codec.MediaJSON, body)
	}
	return e.write(ctx, name, r)
}

// mayLackFields reports whether a plain update could erase something that the
// caller did not mean to. A Scale is a view of an object, from which the server
// takes only the replicas.
func (e *Endpoint) mayLackFields(obj codec.Object) bool {
	if obj.GetResourceVersion() == "" || e.Subresource == "scale" {
		return false
	}
	return e.Type.MayLackFields(codec.Identity{Name: obj.GetName(), Namespace: e.Namespace, UID: obj.GetUID()})
}

// withUnknownFields returns obj as JSON, with the fields of the stored object
// that its Go type lacks.
func (e *Endpoint) withUnknownFields(ctx context.Context, name string, obj codec.Object) ([]byte, error) {
	stored, err := e.storedJSON(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("read the stored object, to keep the fields that %T lacks: %w", obj, err)
	}
	if meta, _ := stored.Meta(); meta.Version != obj.GetResourceVersion() {
		return nil, apierrors.NewConflict(e.Resource.GroupResource(), name,
			errors.New("the object has been modified; read it again, or use Modify"))
	}
	decoded, err := e.DecodeChecked(stored)
	if err != nil {
		return nil, fmt.Errorf("decode the stored object: %w", err)
	}
	seen, seenErr := e.Type.Encode(decoded, e.Kind, codec.MediaJSON)
	wanted, err := e.Type.Encode(obj, e.Kind, codec.MediaJSON)
	if err := errors.Join(seenErr, err); err != nil {
		return nil, err
	}
	return carry.Over(stored.Data, seen, wanted, reflect.TypeOf(obj), carry.Everything)
}

// storedJSON returns the whole object that an update of e replaces. A role that
// reads through an informer may lack get, so a list of that name takes its place.
func (e *Endpoint) storedJSON(ctx context.Context, name string) (codec.Wire, error) {
	e = e.As(untyped, e.Kind)
	_, stored, getErr := e.current(ctx, name)
	if !apierrors.IsForbidden(getErr) || e.Kind != e.Resource.GroupVersionKind() {
		return stored, getErr
	}
	_, err := e.Sub().Page(ctx, rest.ListOptions{FieldSelector: WithName("", name)}, func(w codec.Wire) error {
		meta, err := w.Meta()
		if meta.Name == name { // an aggregated server may ignore the selector
			stored.Data = bytes.Clone(w.Data)
		}
		return err
	})
	switch {
	case apierrors.IsForbidden(err):
		err = getErr
	case err == nil && stored.Data == nil:
		err = apierrors.NewNotFound(e.Resource.GroupResource(), name)
	}
	return stored, err
}

// untyped holds any object whole, and always comes as JSON.
var untyped = codec.TypeOf(reflect.TypeFor[*unstructured.Unstructured]())

// current reads the object that an update of e replaces. Not every subresource
// can be read, and roles tend to allow reading only the object itself, so that
// comes first.
func (e *Endpoint) current(ctx context.Context, name string) (obj codec.Object, stored codec.Wire, err error) {
	if e.Subresource != "" && e.Kind == e.Resource.GroupVersionKind() {
		obj, stored, err = e.Sub().current(ctx, name)
		if !apierrors.IsForbidden(err) {
			return obj, stored, err
		}
	}
	path, err := e.ObjectPath(name)
	if err != nil {
		return nil, codec.Wire{}, err
	}
	err = e.call(ctx, e.request("get", http.MethodGet, path, nil, oneObject), func(w codec.Wire, kind string) error {
		stored.Protobuf = w.Protobuf
		if !w.Protobuf { // only JSON is merged
			stored.Data = bytes.Clone(w.Data)
		}
		obj, err = e.decodeReply(w, kind)
		return err
	})
	return obj, stored, err
}
