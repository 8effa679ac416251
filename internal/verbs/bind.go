package verbs

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/ledger"
	"github.com/kubeskiff/skiff/rest"
)

// bind sends a request whose body is a Binding, and passes the reply to read.
//
// The reply does not say which pod of that name was bound, so a cache would have to
// ask after each one. The Binding is therefore first sent with the cached pod's UID
// as a precondition, and only if that fails as it is.
func (e *Endpoint) bind(ctx context.Context, name string, r rest.Request, binding codec.Object, read func(w codec.Wire, kind string) error) error {
	pods := *e
	pods.Resource.Plural = "pods"
	var body unstructured.Unstructured
	send := func(r rest.Request, uid types.UID) error {
		return pods.change(ctx, name, r, func(w codec.Wire, kind string, write *ledger.Write) error {
			err := read(w, kind)
			if node, _, _ := unstructured.NestedString(body.Object, "target", "name"); err == nil && node != "" {
				write.Outcome, write.UID, write.Node = ledger.Bound, uid, node
			}
			return err
		})
	}
	if !pods.Account().Heard() {
		return send(r, "")
	}

	data, err := e.Type.Encode(binding, e.Kind, codec.MediaJSON)
	if err == nil {
		err = codec.UnmarshalJSON(data, &body.Object)
	}
	if err != nil {
		return err
	}
	if e.Subresource == "" { // the server drops the UID of what is posted to "bindings"
		return send(r, "")
	}
	if cached := pods.Account().CachedUID(e.key(name)); cached != "" && binding.GetUID() == "" {
		body.SetUID(cached)
		data, _ = codec.MarshalJSON(body.Object) // it has just been decoded
		guarded := r
		guarded.Header = r.Header.Clone()
		if err := send(withBody(guarded, codec.MediaJSON, data), cached); !apierrors.IsConflict(err) {
			return err
		}
	}
	return send(r, binding.GetUID())
}
