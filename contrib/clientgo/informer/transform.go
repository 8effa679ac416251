package informer

import (
	"context"
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/verbs"
)

// transformer applies a TransformFunc, from the one goroutine that fills the cache.
// The cache keeps the result's encoding, so that must be of the informer's Go type.
type transformer struct {
	informer *Informer
	endpoint *verbs.Endpoint
	refuse   context.CancelCauseFunc // stops the cache
	begun    bool                    // an object has been transformed
}

func (t *transformer) apply(obj metav1.Object) error {
	result, err := t.informer.transform(obj)
	if err != nil {
		return err
	}
	if reflect.TypeOf(result) != reflect.TypeOf(obj) || reflect.ValueOf(result).IsNil() {
		err := fmt.Errorf("the transform returned a %T, but Skiff's cache needs a non-nil %T", result, obj)
		if !t.informer.HasSynced() { // or it would sync, and look empty
			t.refuse(err)
		}
		return err
	}
	reflect.ValueOf(obj).Elem().Set(reflect.ValueOf(result).Elem())

	// Protobuf has no place for a kind that the transform fills in, so the store is
	// to set it as it decodes. The store is still empty, and has no reader.
	if !t.begun && t.endpoint.Kind.Kind == "" {
		t.endpoint.Kind = obj.(codec.Object).GetObjectKind().GroupVersionKind()
	}
	t.begun = true
	return nil
}
