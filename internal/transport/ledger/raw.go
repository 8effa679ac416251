package ledger

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/internal/transport/apipath"
)

type recordedKey struct{}

// Recorded returns the context for a request whose sender records it, so that
// RecordRequest need not.
func Recorded(ctx context.Context) context.Context {
	return context.WithValue(ctx, recordedKey{}, true)
}

// RecordRequest records a request of which only the method and the path are known.
// The path starts at the server's root, and is not escaped.
func (l *Ledger) RecordRequest(ctx context.Context, method, path string) {
	if ctx.Value(recordedKey{}) != nil {
		return
	}
	if resource, w, ok := parsePath(path); ok {
		w.Verb = method
		l.Account(resource).Record(ctx, w)
	}
}

// Requests to these subresources change no stored object.
var passThrough = []string{"attach", "exec", "portforward", "proxy", "token"}

func parsePath(path string) (resource schema.GroupResource, w Write, ok bool) {
	p := apipath.Parse(path)
	resource = schema.GroupResource{Group: p.Group, Resource: p.Resource}
	w.Key.Namespace, w.Key.Name = p.Namespace, p.Name
	if resource == (schema.GroupResource{Resource: "bindings"}) {
		resource.Resource = "pods"
	}
	return resource, w, p.Resource != "" && !slices.Contains(passThrough, p.Subresource)
}
