package typed

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/rest"
)

// Creator is the part of a client that creates objects.
type Creator[T Object] Endpoint

// Create stores a new object and returns it as the server has it. A client for
// all namespaces takes the namespace from the object.
func (c Creator[T]) Create(ctx context.Context, obj T, opts rest.CreateOptions) (T, error) {
	return as[T](c.e.Create(ctx, obj, opts))
}

// Updater is the part of a client that replaces objects.
type Updater[T Object] Endpoint

// Update replaces an object and returns it as the server has it. If obj has a
// resourceVersion that is no longer the latest, the error satisfies
// apierrors.IsConflict.
//
// What the caller did not change stays as it is stored, with its spelling and with
// the fields that T lacks, provided that obj has a resourceVersion.
// If it is unclear which list item such a field belongs to, the error names it and
// nothing is written.
func (c Updater[T]) Update(ctx context.Context, obj T, opts rest.UpdateOptions) (T, error) {
	return as[T](c.e.Update(ctx, verbs.NameOf(obj), obj, opts))
}

// Patcher is the part of a client that changes parts of objects.
type Patcher[T Object] Endpoint

// Patch changes the named object or its subresource, and returns the result.
//
// The result for "scale" is a Scale, which only an unstructured T can hold. Any
// other T gets just the object's name and UID: PatchScale returns the Scale.
func (c Patcher[T]) Patch(ctx context.Context, name string, patchType types.PatchType, patch []byte, opts rest.PatchOptions, subresource ...string) (T, error) {
	return as[T](c.e.Sub(subresource...).Patch(ctx, name, patchType, patch, opts))
}

// Deleter is the part of a client that deletes one object.
type Deleter Endpoint

// Delete asks the server to delete the named object. One with finalizers or a
// grace period stays for a while: WaitGone waits for its end.
func (c Deleter) Delete(ctx context.Context, name string, opts rest.DeleteOptions) error {
	return c.e.Delete(ctx, name, opts)
}

// CollectionDeleter is the part of a client that deletes many objects.
type CollectionDeleter Endpoint

// DeleteCollection deletes every object in the namespace that list selects.
func (c CollectionDeleter) DeleteCollection(ctx context.Context, opts rest.DeleteOptions, list rest.ListOptions) error {
	return c.e.DeleteCollection(ctx, opts, list)
}
