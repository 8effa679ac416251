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
	"github.com/kubeskiff/skiff/internal/verbs/apigroup"
	"github.com/kubeskiff/skiff/internal/verbs/carry"
	"github.com/kubeskiff/skiff/rest"
)

// Update replaces the named object, or its subresource. Where the Go type would
// not write the stored object back as it is, what the caller did not change stays as stored.
func (e *Endpoint) Update(ctx context.Context, name string, obj codec.Object, opts rest.UpdateOptions) (codec.Object, error) {
	e, r, err := e.objectRequest("update", http.MethodPut, name, obj, opts.Query())
	if err != nil {
		return nil, err
	}
	stored, err := e.toCarryOver(ctx, name, obj)
	switch {
	case err != nil:
		return nil, e.Explain("update", name, err)
	case stored == nil:
		return e.write(ctx, name, r)
	}
	d, err := e.editOf(stored, obj)
	if err != nil {
		return nil, e.Explain("update", name, err)
	}
	return d.carryOver(ctx, e, name, carry.OwnFields, r)
}

// mayLose returns what a plain update could change that the caller did not mean to.
func (e *Endpoint) mayLose(id codec.Identity) codec.Loss {
	// A Scale is a view of an object, from which the server takes only the replicas.
	if id.Version == "" || e.Subresource == "scale" {
		return 0
	}
	switch loss := e.Type.MayLose(id); {
	case loss == 0:
		return 0
	case apigroup.BuiltIn(e.Resource.Group): // the server keeps Go values, and no spelling
		return loss & codec.Lacks
	case e.Subresource == "status":
		return loss &^ codec.Respells
	default:
		return loss
	}
}

// toCarryOver returns the JSON of the stored object that obj replaces, or nil
// where a plain update has to do.
func (e *Endpoint) toCarryOver(ctx context.Context, name string, obj codec.Object) ([]byte, error) {
	id := codec.Identity{Name: name, Namespace: e.Namespace, UID: obj.GetUID(), Version: obj.GetResourceVersion()}
	loss := e.mayLose(id)
	if loss == 0 {
		return nil, nil
	}
	onlySpelling := loss&codec.Lacks == 0
	if data := e.Type.Stored(id, e.Kind.GroupVersion().String()); data != nil && onlySpelling {
		return data, nil
	}
	stored, err := e.storedJSON(ctx, name)
	switch meta, _ := stored.Meta(); {
	case onlySpelling && (apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err)):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read the stored object, to keep what %T would not write back: %w", obj, err)
	case meta.Version != id.Version:
		return nil, apierrors.NewConflict(e.Resource.GroupResource(), name,
			errors.New("the object has been modified; read it again, or use Modify"))
	}
	return stored.Data, nil
}

// editOf returns the edit that has made obj of the stored JSON.
func (e *Endpoint) editOf(stored []byte, obj codec.Object) (*edit, error) {
	decoded, err := e.DecodeChecked(codec.Wire{Data: stored})
	if err != nil {
		return nil, fmt.Errorf("decode the stored object: %w", err)
	}
	seen, seenErr := e.encode(decoded, codec.MediaJSON)
	wanted, err := e.encode(obj, codec.MediaJSON)
	if err := errors.Join(seenErr, err); err != nil {
		return nil, err
	}
	return &edit{obj: obj, stored: codec.Wire{Data: stored}, before: seen, after: wanted}, nil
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
