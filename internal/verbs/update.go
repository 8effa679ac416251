package verbs

import (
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
	if obj.GetResourceVersion() != "" && e.mayLackFields() {
		body, err := e.withUnknownFields(ctx, name, obj)
		if err != nil {
			return nil, e.Explain("update", name, err)
		}
		if body != nil {
			r = withBody(r, codec.MediaJSON, body)
		}
	}
	return e.write(ctx, name, r)
}

// mayLackFields reports whether a plain update could erase something. A Scale
// is a view of an object, from which the server takes only the replicas.
func (e *Endpoint) mayLackFields() bool {
	return e.Account().UnknownFields.Load() && !e.Type.Unstructured() && e.Subresource != "scale"
}

// withUnknownFields returns obj as JSON, with the fields of the stored object
// that its Go type lacks. It returns nil if there are none to keep.
func (e *Endpoint) withUnknownFields(ctx context.Context, name string, obj codec.Object) ([]byte, error) {
	stored, err := e.As(codec.TypeOf(reflect.TypeFor[*unstructured.Unstructured]()), e.Kind).current(ctx, name)
	switch {
	case err != nil:
		return nil, fmt.Errorf("read the stored object, to keep the fields that %T lacks: %w", obj, err)
	case stored.GetResourceVersion() != obj.GetResourceVersion():
		return nil, apierrors.NewConflict(e.Resource.GroupResource(), name,
			errors.New("the object has been modified; read it again, or use Modify"))
	}
	return carry.Over(stored.(*unstructured.Unstructured).Object, e.Type.WithKind(obj, e.Kind))
}

// current reads the object that an update of e replaces. Not every subresource
// can be read, and roles tend to allow reading only the object itself, so that
// comes first.
func (e *Endpoint) current(ctx context.Context, name string) (codec.Object, error) {
	if e.Subresource != "" && e.Kind == e.Resource.GroupVersionKind() {
		if obj, err := e.Sub().get(ctx, name, rest.GetOptions{}); !apierrors.IsForbidden(err) {
			return obj, err
		}
	}
	return e.get(ctx, name, rest.GetOptions{})
}
