package verbs

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/verbs/apigroup"
	"github.com/kubeskiff/skiff/internal/verbs/prune"
	"github.com/kubeskiff/skiff/rest"
)

var (
	errNoManager = errors.New("ApplyOptions.FieldManager is empty; name the program that is to own the fields")
	errWasRead   = errors.New("the object has managedFields, so it was read from the server and applying it would claim every field; " +
		"change it with Modify, or apply a new object that holds only your fields")
)

// Apply makes a server-side apply of what is set in obj.
func (e *Endpoint) Apply(ctx context.Context, obj codec.Object, opts rest.ApplyOptions) (codec.Object, error) {
	e, name, err := e.placeOf(obj)
	var (
		path string
		body []byte
	)
	if err == nil {
		path, err = e.ObjectPath(name)
	}
	if err == nil {
		body, err = e.ApplyBody(obj, opts)
	}
	if err != nil {
		return nil, e.Explain("apply", name, err)
	}
	r := e.request("apply", http.MethodPatch, path, opts.Query(), oneObject)
	applied, err := e.write(ctx, name, withBody(r, string(types.ApplyPatchType), body))
	if err != nil && apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict) {
		// The server's message lists the fields and their managers.
		err = fmt.Errorf("%w; leave those fields out, or set Force to take them", err)
	}
	return applied, err
}

// ApplyBody returns the JSON that Apply sends for obj. Equal arguments give equal bytes.
func (e *Endpoint) ApplyBody(obj codec.Object, opts rest.ApplyOptions) ([]byte, error) {
	switch {
	case opts.FieldManager == "":
		return nil, errNoManager
	case len(obj.GetManagedFields()) > 0:
		return nil, errWasRead
	}
	return prune.JSON(e.Type.WithKind(obj, e.Kind), e.pruneRule(), opts.Zero)
}

// pruneRule tells kinds that a server decodes into Go types from custom ones.
// The first kind have a protobuf form, or a group that no CRD may have.
func (e *Endpoint) pruneRule() prune.Rule {
	if e.Type.Protobuf() || apigroup.BuiltIn(e.Kind.Group) {
		return prune.ZeroValues
	}
	return prune.Tags
}
