package typed

import (
	"context"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/rest"
)

// Modify reads the named object, calls change on it, updates it and returns the
// result. If change alters nothing or fails, nothing is written.
//
// After a conflict it pauses and starts again, until ctx ends, so change may run
// more than once. If the object is deleted meanwhile the error satisfies
// apierrors.IsNotFound, even if another has taken its name.
func (c Updater[T]) Modify(ctx context.Context, name string, change func(T) error, opts rest.UpdateOptions) (T, error) {
	return as[T](c.e.Modify(ctx, name, func(obj codec.Object) error { return change(obj.(T)) }, opts))
}

// ModifyStatus is Modify for the object's status. The server ignores the rest.
func (c Status[T]) ModifyStatus(ctx context.Context, name string, change func(T) error, opts rest.UpdateOptions) (T, error) {
	return Updater[T]{c.e.Sub("status")}.Modify(ctx, name, change, opts)
}
