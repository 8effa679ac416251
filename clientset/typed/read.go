package typed

import (
	"context"
	"iter"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/rest"
)

// Getter is the part of a client that reads one object.
type Getter[T Object] Endpoint

// Get returns the named object. A missing one is an error that satisfies
// apierrors.IsNotFound.
func (c Getter[T]) Get(ctx context.Context, name string, opts rest.GetOptions) (T, error) {
	return as[T](c.e.Get(ctx, name, opts))
}

// List is the list type for kinds that have none of their own.
type List[T Object] struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []T `json:"items"`
}

// ListObject is a pointer to a struct with TypeMeta, ListMeta and Items.
type ListObject interface {
	metav1.ListInterface
	GetObjectKind() schema.ObjectKind
}

// Lister is the part of a client that reads many objects, into lists of type L.
type Lister[T Object, L ListObject] Endpoint

// List returns the objects that opts selects, all from one moment. With a Limit
// it returns one page, whose Continue token leads to the next.
func (c Lister[T, L]) List(ctx context.Context, opts rest.ListOptions) (L, error) {
	list, err := list(ctx, c.e, opts, reflect.TypeFor[L]())
	typed, _ := list.(L)
	return typed, err
}

func list(ctx context.Context, e *verbs.Endpoint, opts rest.ListOptions, listType reflect.Type) (ListObject, error) {
	objects, meta, err := e.List(ctx, opts)
	if err != nil {
		return nil, err
	}
	pointer := reflect.New(listType.Elem())
	pointer.Elem().FieldByName("ListMeta").Set(reflect.ValueOf(meta))
	items := pointer.Elem().FieldByName("Items")
	items.Set(reflect.MakeSlice(items.Type(), len(objects), len(objects)))
	byValue := items.Type().Elem().Kind() == reflect.Struct
	for i, obj := range objects {
		item := reflect.ValueOf(obj)
		if byValue {
			item = item.Elem()
		}
		items.Index(i).Set(item)
	}
	list := pointer.Interface().(ListObject)
	list.GetObjectKind().SetGroupVersionKind(e.Kind.GroupVersion().WithKind(e.Kind.Kind + "List"))
	return list, nil
}

// All yields the objects that opts selects, all from one moment, holding only
// one page at a time. Limit is the size of a page, 500 by default.
//
// An object that does not decode is yielded as an error, and the sequence goes
// on. Any other error ends it. If the caller takes so long that the server
// forgets the moment, that error satisfies apierrors.IsResourceExpired.
func (c Lister[T, L]) All(ctx context.Context, opts rest.ListOptions) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		c.e.All(ctx, opts, func(obj codec.Object, err error) bool { return yield(as[T](obj, err)) })
	}
}
