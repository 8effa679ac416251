package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/rest"
)

// AddFinalizer puts a finalizer on obj, on the server, and returns the result.
// If obj has it already, nothing is sent. If obj is out of date, the error
// satisfies apierrors.IsConflict, and the reconcile should return it.
func AddFinalizer[T typed.Object](ctx context.Context, client informers.Source[T], obj T, finalizer string) (T, error) {
	if slices.Contains(obj.GetFinalizers(), finalizer) {
		return obj, nil
	}
	return setFinalizers(ctx, client, obj, append(slices.Clip(obj.GetFinalizers()), finalizer))
}

// RemoveFinalizer takes a finalizer off obj, on the server, in the manner of
// [AddFinalizer]. An object that is gone already is no error.
func RemoveFinalizer[T typed.Object](ctx context.Context, client informers.Source[T], obj T, finalizer string) error {
	others := slices.DeleteFunc(slices.Clone(obj.GetFinalizers()), func(f string) bool { return f == finalizer })
	if len(others) == len(obj.GetFinalizers()) {
		return nil
	}
	if _, err := setFinalizers(ctx, client, obj, others); !failure.NotFound(err) {
		return err
	}
	return nil
}

// setFinalizers replaces the whole list, as a merge patch must. The
// resourceVersion keeps that from undoing another controller's change.
func setFinalizers[T typed.Object](ctx context.Context, client informers.Source[T], obj T, finalizers []string) (none T, _ error) {
	if obj.GetResourceVersion() == "" {
		return none, fmt.Errorf("set the finalizers of %q: it has no resourceVersion; pass it as the server returned it", obj.GetName())
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": obj.GetResourceVersion(), "finalizers": finalizers}})
	if err != nil {
		return none, err
	}
	c := client.Collection()
	return typed.For[T](c.Client, c.Resource).Namespace(obj.GetNamespace()).Patch(ctx, obj.GetName(), types.MergePatchType, patch, rest.PatchOptions{})
}
