package typed

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/rest"
)

// Apply creates or changes an object so that it has the fields set in obj, which
// opts.FieldManager then owns. A field that the manager applied before and now
// leaves out is removed. If another manager owns one with a different value,
// the error lists both and satisfies apierrors.IsConflict.
//
// For a built-in kind a field is set unless its Go value is zero, so a non-nil
// pointer, slice or map always is. For a custom kind the JSON tags decide, and
// nulls are left out. opts.Zero names fields to send anyway, and opts.Only the
// only ones to send. Force never takes another manager's field with a zero that
// neither of them names.
//
// Build obj afresh. One that was read from the server is refused: use Modify.
func (c Patcher[T]) Apply(ctx context.Context, obj T, opts rest.ApplyOptions) (T, error) {
	return as[T](c.e.Apply(ctx, obj, opts))
}

// ApplyStatus is Apply for the object's status. The server ignores the rest.
func (c Status[T]) ApplyStatus(ctx context.Context, obj T, opts rest.ApplyOptions) (T, error) {
	return as[T](c.e.Sub("status").Apply(ctx, obj, opts))
}

// ApplyScale is Apply for the named object's number of replicas, which is sent
// even if it is 0. Kubernetes, as of 1.37, fails it for a custom resource: use
// PatchScale there.
func (c Scaler) ApplyScale(ctx context.Context, name string, scale *autoscalingv1.Scale, opts rest.ApplyOptions) (*autoscalingv1.Scale, error) {
	e := c.scale().e
	switch {
	case scale == nil:
		return nil, e.Explain("apply", name, errors.New("the object is nil"))
	case cmp.Or(scale.Name, name) != name:
		return nil, e.Explain("apply", name, fmt.Errorf("the object is named %q", scale.Name))
	}
	wanted := &autoscalingv1.Scale{ObjectMeta: scale.ObjectMeta, Spec: scale.Spec}
	wanted.Name, opts.Zero = name, []string{"spec.replicas"}
	wanted.CreationTimestamp = metav1.Time{} // a Scale that was read has no other fields to claim
	return as[*autoscalingv1.Scale](e.Apply(ctx, wanted, opts))
}
