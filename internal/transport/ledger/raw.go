package ledger

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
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
	parts := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
	switch {
	case len(parts) > 2 && parts[0] == "api":
		parts = parts[2:]
	case len(parts) > 3 && parts[0] == "apis":
		resource.Group, parts = parts[1], parts[3:]
	default:
		return resource, w, false
	}
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		w.Key.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	resource.Resource, w.Key.Name = parts[0], parts[1]
	if resource == (schema.GroupResource{Resource: "bindings"}) {
		resource.Resource = "pods"
	}
	return resource, w, !slices.Contains(passThrough, parts[2])
}
