package model

import (
	"context"
	"maps"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/listers"
)

// A floor is the oldest state that a key may show.
type floor struct {
	step    int   // after which the server had it
	version int64 // the least that an object may have
	write   string
}

type floors map[types.NamespacedName]floor

func number(version string) int64 {
	n, _ := strconv.ParseInt(version, 10, 64)
	return n
}

// An observer is an informer, with what it has promised.
type observer[T typed.Object] struct {
	*informers.Informer[typed.Object]
	selects func(T) bool
	lister  listers.Lister[typed.Object]

	mu       sync.Mutex
	promised floors
	heard    map[types.NamespacedName]string // the versions that its events lead to
}

// watch checks each key again after each of its events, and the events themselves.
func (o *observer[T]) watch(ctx context.Context, t *testing.T) *informers.Registration {
	return o.AddHandler(ctx, informers.Handler[typed.Object]{OnEvent: func(event informers.Event[typed.Object]) {
		o.mu.Lock()
		defer o.mu.Unlock()
		if obj, err := o.lister.Namespace(event.Key.Namespace).View().Get(event.Key.Name); err == nil {
			o.checkObject(t, obj)
		}
		before, known := o.heard[event.Key]
		assert.Equal(t, event.Type != watch.Added, known, "%s: %s %s", o.Status().Name, event.Type, event.Key)
		if event.Type == watch.Modified {
			assert.Equal(t, before, event.OldMeta().ResourceVersion())
		}
		o.heard[event.Key] = event.Meta().ResourceVersion()
		if event.Type == watch.Deleted {
			delete(o.heard, event.Key)
		}
	}})
}

func keyOf(obj typed.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

func (o *observer[T]) checkObject(t *testing.T, obj typed.Object) {
	if least := o.promised[keyOf(obj)]; number(obj.GetResourceVersion()) < least.version {
		t.Errorf("%s shows %s at version %s, from before %+v", o.Status().Name, keyOf(obj), obj.GetResourceVersion(), least)
	}
}

// check holds the cache to its promises, after adding those in more.
func (o *observer[T]) check(t *testing.T, more floors, isMissed func(types.NamespacedName, int, func(T) bool) bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.Copy(o.promised, more)
	missing := maps.Clone(o.promised)
	for obj := range o.lister.View().All(labels.Everything()) {
		o.checkObject(t, obj)
		delete(missing, keyOf(obj))
	}
	for key, least := range missing {
		if isMissed(key, least.step, o.selects) {
			t.Errorf("%s lacks %s, which has been there since %+v", o.Status().Name, key, least)
		}
	}
}
