package verbs

import (
	"bytes"
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/backoff"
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
		obj, err := e.current(ctx, name)
		if err == nil && attempt > 1 && obj.GetUID() != uid {
			err = fmt.Errorf("it was deleted meanwhile, and another object has its name: %w", apierrors.NewNotFound(e.Resource.GroupResource(), name))
		}
		var changed bool
		if err == nil {
			uid = obj.GetUID()
			changed, err = e.edit(obj, change)
		}
		switch {
		case err != nil:
			return nil, e.Explain("modify", name, err)
		case !changed:
			return obj, nil
		}
		if obj, err = e.Update(ctx, name, obj, opts); !apierrors.IsConflict(err) {
			return obj, err
		}
		if cause := pause.Wait(ctx); cause != nil {
			return nil, e.Explain("modify", name, fmt.Errorf("%w after %d conflicts; the last: %w", cause, attempt, err))
		}
	}
}

// edit runs change, and reports whether that altered what would be written.
func (e *Endpoint) edit(obj codec.Object, change func(codec.Object) error) (changed bool, _ error) {
	before, err := e.Type.Encode(obj, e.Kind, e.bodyMedia())
	if err != nil {
		return false, err
	}
	uid, version := obj.GetUID(), obj.GetResourceVersion()
	if err := change(obj); err != nil {
		return false, err
	}
	// These guard the write, even if change has overwritten the whole object.
	obj.SetUID(uid)
	obj.SetResourceVersion(version)
	after, err := e.Type.Encode(obj, e.Kind, e.bodyMedia())
	return !bytes.Equal(before, after), err
}
