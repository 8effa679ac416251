package verbs

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/backoff"
	"github.com/kubeskiff/skiff/internal/verbs/carry"
	"github.com/kubeskiff/skiff/rest"
)

// Modify reads the named object, lets change edit it and writes it back, until
// a write meets no conflict or ctx ends.
func (e *Endpoint) Modify(ctx context.Context, name string, change func(codec.Object) error, opts rest.UpdateOptions) (codec.Object, error) {
	var (
		uid   types.UID
		pause = backoff.Backoff{First: 10 * time.Millisecond, Max: time.Second}
	)
	for attempt := 1; ; attempt++ {
		obj, stored, err := e.current(ctx, name)
		if err != nil {
			return nil, e.Explain("modify", name, err)
		}
		if attempt > 1 && obj.GetUID() != uid {
			gone := apierrors.NewNotFound(e.Resource.GroupResource(), name)
			return nil, e.Explain("modify", name, fmt.Errorf("it was deleted meanwhile, and another object has its name: %w", gone))
		}
		uid = obj.GetUID()
		edit := edit{obj: obj, stored: stored}
		changed, err := edit.run(e, change)
		switch {
		case err != nil:
			return nil, e.Explain("modify", name, err)
		case !changed:
			return obj, nil
		}
		obj, err = edit.save(ctx, e, name, opts)
		if !apierrors.IsConflict(err) {
			return obj, err
		}
		if cause := pause.Wait(ctx); cause != nil {
			return nil, e.Explain("modify", name, fmt.Errorf("%w after %d conflicts; the last: %w", cause, attempt, err))
		}
	}
}

// edit is a change to a stored object, such as one attempt of a Modify.
type edit struct {
	obj    codec.Object
	stored codec.Wire
	// These are obj around the change, encoded as stored is.
	before, after []byte
}

// run calls change, and reports whether that altered what would be written.
func (d *edit) run(e *Endpoint, change func(codec.Object) error) (changed bool, err error) {
	media := codec.MediaJSON
	if d.stored.Protobuf {
		media = codec.MediaProtobuf
	}
	d.before, err = e.encode(d.obj, media)
	if err != nil {
		return false, err
	}
	uid, version := d.obj.GetUID(), d.obj.GetResourceVersion()
	if err := change(d.obj); err != nil {
		return false, err
	}
	// These guard the write, even if change has overwritten the whole object.
	d.obj.SetUID(uid)
	d.obj.SetResourceVersion(version)
	d.after, err = e.encode(d.obj, media)
	return !bytes.Equal(d.before, d.after), err
}

// save writes the change, and leaves the rest as it was stored. A plain update
// does that for a map, and where the server keeps Go values, which it shows by
// speaking protobuf.
func (d *edit) save(ctx context.Context, e *Endpoint, name string, opts rest.UpdateOptions) (codec.Object, error) {
	if d.stored.Protobuf || e.Type.Unstructured() || e.Type.MetadataOnly() {
		return e.Update(ctx, name, d.obj, opts)
	}
	e, path, err := e.pathFor(name, d.obj)
	if err != nil {
		return nil, e.Explain("update", name, err)
	}
	return d.carryOver(ctx, e, name, carry.Changes, e.request("update", http.MethodPut, path, opts.Query(), oneObject))
}

// carryOver sends the stored JSON with the changes. It adds the zeros that the scope
// leaves out only if the server misses a field, as after an upgrade of the CRD.
func (d *edit) carryOver(ctx context.Context, e *Endpoint, name string, scope carry.Scope, r rest.Request) (obj codec.Object, err error) {
	var sent []byte
	for _, scope := range []carry.Scope{scope, carry.Everything} {
		body, unclear := carry.Over(d.stored.Data, d.before, d.after, reflect.ValueOf(d.obj), scope)
		if unclear != nil {
			return nil, e.Explain("update", name, unclear)
		}
		if len(body) == len(sent) { // there are no such zeros
			break
		}
		obj, err = e.write(ctx, name, withBody(r, codec.MediaJSON, body))
		if !apierrors.HasStatusCause(err, metav1.CauseTypeFieldValueRequired) {
			break
		}
		sent = body
	}
	return obj, err
}
