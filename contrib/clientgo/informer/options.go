package informer

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/internal/cache"
	"github.com/kubeskiff/skiff/internal/codec"
)

// Options say what an informer caches. Resource and Object are required.
type Options struct {
	Resource schema.GroupVersionResource
	// Object is an empty object of the Go type to cache: a typed one, an
	// *unstructured.Unstructured or a *metav1.PartialObjectMetadata. If it states a
	// kind, every cached object does.
	Object runtime.Object
	// Namespace restricts the objects, unless the resource is ClusterScoped.
	Namespace     string
	ClusterScoped bool
	// TweakListOptions may set LabelSelector and FieldSelector. It is called as the
	// informer starts.
	TweakListOptions func(*metav1.ListOptions)
	// Resync is the default period of handlers. With zero, none gets resyncs.
	Resync time.Duration
	// ViewBytes, if positive, caps the memory of the objects that are kept decoded
	// because the program keeps reading them.
	ViewBytes int64
}

// Check returns the error that an informer with these options would report in
// place of running.
func (o Options) Check() error {
	_, err := o.selection()
	return err
}

func (o Options) selection() (s cache.Selection, _ error) {
	if o.Object == nil {
		return s, errors.New("no object says which Go type to cache")
	}
	if err := o.objectType().Err(); err != nil {
		return s, err
	}
	list := metav1.ListOptions{AllowWatchBookmarks: true}
	if o.TweakListOptions != nil {
		o.TweakListOptions(&list)
	}
	if _, err := labels.Parse(list.LabelSelector); err != nil {
		return s, fmt.Errorf("the label selector: %w", err)
	}
	if _, err := fields.ParseSelector(list.FieldSelector); err != nil {
		return s, fmt.Errorf("the field selector: %w", err)
	}
	honoured := reflect.ValueOf(metav1.ListOptions{LabelSelector: list.LabelSelector, FieldSelector: list.FieldSelector, AllowWatchBookmarks: true})
	for field, value := range reflect.ValueOf(list).Fields() {
		if !value.Equal(honoured.FieldByIndex(field.Index)) {
			return s, fmt.Errorf("TweakListOptions changes %s, which Skiff's informers choose themselves; set only LabelSelector and FieldSelector", field.Name)
		}
	}
	return cache.Selection{LabelSelector: list.LabelSelector, FieldSelector: list.FieldSelector}, nil
}

func (o Options) objectType() *codec.Type { return codec.TypeOf(reflect.TypeOf(o.Object)) }

// typeDescription is what client-go's reflector calls the objects.
func (o Options) typeDescription() string {
	if _, untyped := o.Object.(runtime.Unstructured); !untyped {
		return fmt.Sprintf("%T", o.Object)
	}
	if kind := o.Object.GetObjectKind().GroupVersionKind(); kind.Kind != "" {
		return kind.String()
	}
	return o.Resource.String()
}
