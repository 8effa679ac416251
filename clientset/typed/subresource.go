package typed

import (
	"context"
	"reflect"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/rest"
)

// Status is the part of a client for the status subresource. To patch it, pass
// "status" to Patch.
type Status[T Object] Endpoint

// GetStatus returns the named object, to a caller that may read only its status.
func (c Status[T]) GetStatus(ctx context.Context, name string, opts rest.GetOptions) (T, error) {
	return as[T](c.e.Sub("status").Get(ctx, name, opts))
}

// UpdateStatus is Update for the object's status. The server ignores the rest.
func (c Status[T]) UpdateStatus(ctx context.Context, obj T, opts rest.UpdateOptions) (T, error) {
	return as[T](c.e.Sub("status").Update(ctx, verbs.NameOf(obj), obj, opts))
}

// Scaler is the part of a client for the scale subresource.
type Scaler Endpoint

// GetScale returns the named object's wanted and actual numbers of replicas.
func (c Scaler) GetScale(ctx context.Context, name string, opts rest.GetOptions) (*autoscalingv1.Scale, error) {
	return c.scale().Get(ctx, name, opts)
}

// UpdateScale sets the named object's number of replicas.
func (c Scaler) UpdateScale(ctx context.Context, name string, scale *autoscalingv1.Scale, opts rest.UpdateOptions) (*autoscalingv1.Scale, error) {
	return c.scale().Update(ctx, name, scale, opts)
}

// PatchScale patches the named object's scale.
func (c Scaler) PatchScale(ctx context.Context, name string, patchType types.PatchType, patch []byte, opts rest.PatchOptions) (*autoscalingv1.Scale, error) {
	return c.scale().Patch(ctx, name, patchType, patch, opts)
}

func (c Scaler) scale() Subresource[*autoscalingv1.Scale] {
	return SubresourceOf[*autoscalingv1.Scale](Endpoint(c), "scale", autoscalingv1.SchemeGroupVersion.WithKind("Scale"))
}

// Subresource is a client for one subresource, whose bodies have the type T.
type Subresource[T Object] Endpoint

// SubresourceOf returns the client for the named subresource of an endpoint.
func SubresourceOf[T Object](e Endpoint, name string, kind schema.GroupVersionKind) Subresource[T] {
	return Subresource[T]{e.e.Sub(name).As(codec.TypeOf(reflect.TypeFor[T]()), kind)}
}

// Get reads the subresource of the named object.
func (c Subresource[T]) Get(ctx context.Context, name string, opts rest.GetOptions) (T, error) {
	return as[T](c.e.Get(ctx, name, opts))
}

// Create posts to the subresource of the named object. Where the server answers
// with a bare success, as for an eviction, the result is body itself.
func (c Subresource[T]) Create(ctx context.Context, name string, body T, opts rest.CreateOptions) (T, error) {
	return as[T](c.e.CreateFor(ctx, name, body, opts))
}

// Update replaces the subresource of the named object.
func (c Subresource[T]) Update(ctx context.Context, name string, body T, opts rest.UpdateOptions) (T, error) {
	return as[T](c.e.Update(ctx, name, body, opts))
}

// Patch patches the subresource of the named object.
func (c Subresource[T]) Patch(ctx context.Context, name string, patchType types.PatchType, patch []byte, opts rest.PatchOptions) (T, error) {
	return as[T](c.e.Patch(ctx, name, patchType, patch, opts))
}
