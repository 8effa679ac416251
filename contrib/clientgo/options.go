package clientgo

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/kubeskiff/skiff/contrib/clientgo/informer"
)

// Options are those of client-go's factories. The zero value caches everything,
// and never resyncs.
type Options struct {
	// Namespace restricts the objects of namespaced kinds.
	Namespace string
	// TweakListOptions may set LabelSelector and FieldSelector. Any other change is
	// an error.
	TweakListOptions func(*metav1.ListOptions)
	// Resync is the default period at which handlers get every object again.
	Resync time.Duration
	// CustomResync replaces Resync for the Go types of its keys.
	CustomResync map[metav1.Object]time.Duration
	// Transform changes each object before it is cached. It must return the Go type
	// that it was given.
	Transform cache.TransformFunc
}

// NewInformer returns an informer for one resource, whose objects have the Go type
// of example. Give it to the InformerFor method of a custom kind's generated
// factory, or run it yourself. For a cluster-scoped resource, leave Namespace empty.
func NewInformer(config *rest.Config, resource schema.GroupVersionResource, example runtime.Object, opts Options) (cache.SharedIndexInformer, error) {
	s, err := newSource(config, example, opts)
	if err != nil {
		return nil, fmt.Errorf("create the informer on %s: %w", resource.GroupResource(), err)
	}
	return s.newInformer(resource, example, true), nil
}

// source makes informers from options that have been checked.
type source struct {
	client *informer.Client
	opts   Options
}

func newSource(config *rest.Config, example runtime.Object, opts Options) (s source, err error) {
	if config == nil {
		return s, errNoConfig
	}
	if err := (informer.Options{Object: example, TweakListOptions: opts.TweakListOptions}).Check(); err != nil {
		return s, err
	}
	client, err := informer.NewClient(config, nil)
	return source{client, opts}, err
}

var errNoConfig = errors.New("the config is nil")

func (s source) newInformer(resource schema.GroupVersionResource, example runtime.Object, namespaced bool) *informer.Informer {
	opts := informer.Options{
		Resource: resource, Object: example, Namespace: s.opts.Namespace, ClusterScoped: !namespaced,
		TweakListOptions: s.opts.TweakListOptions, Resync: s.opts.Resync,
	}
	for obj, period := range s.opts.CustomResync {
		if reflect.TypeOf(obj) == reflect.TypeOf(example) {
			opts.Resync = period
		}
	}
	inf := informer.New(s.client, opts)
	_ = inf.SetTransform(s.opts.Transform) // it has not started
	return inf
}
