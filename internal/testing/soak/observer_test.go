package soak

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/listwatch"
	"github.com/kubeskiff/skiff/listers"
	"github.com/kubeskiff/skiff/rest"
)

// An observer is an informer with an index and two subscribers.
type observer[T typed.Object] struct {
	*soak
	server   typed.Client[T]
	selector string
	informer *informers.Informer[T]
	byColor  listers.Index[T, string]
	prompt   *replay[T]
	frozen   *replay[T] // is blocked until the end of the soak
	relists  int
}

func observe[T typed.Object](ctx context.Context, s *soak, r typed.Resource, selector string) *informers.Informer[T] {
	o := &observer[T]{soak: s, server: clientOf[T](s, s.direct, r), selector: selector}
	source := clientOf[T](s, s.routed, r)
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		_, err := source.List(ctx, rest.ListOptions{})
		assert.NoError(c, err)
	}, patience, 100*time.Millisecond, "the role binding has no effect")

	o.informer = informers.Start(ctx, source, informers.Options{LabelSelector: selector})
	lister, err := o.informer.Lister(ctx)
	require.NoError(s.t, err)
	o.byColor = listers.NewIndex(lister, func(obj T) []string { return []string{obj.GetAnnotations()[colorAnnotation]} })
	o.prompt = o.subscribe(ctx, func() { s.counts.add("events") })
	o.frozen = o.subscribe(ctx, func() {
		select {
		case <-s.thawed:
		case <-ctx.Done():
		}
	})
	s.checks = append(s.checks, o.check)
	return o.informer
}

func (o *observer[T]) subscribe(ctx context.Context, before func()) *replay[T] {
	r := &replay[T]{objects: map[string]T{}}
	registration := o.informer.AddHandler(ctx, informers.Handler[T]{OnEvent: func(event informers.Event[T]) {
		before()
		r.apply(o.t, event)
	}})
	o.running.Go(func() { <-registration.Done() })
	return r
}

// check compares the cache, the index and the subscribers with a fresh list.
func (o *observer[T]) check(t assert.TestingT) {
	ctx, cancel := context.WithTimeout(o.t.Context(), patience/2)
	defer cancel()
	lister, err := o.informer.Lister(ctx)
	if !assert.NoError(t, err) {
		return
	}
	list, err := o.server.List(ctx, rest.ListOptions{LabelSelector: o.selector})
	if !assert.NoError(t, err) {
		return
	}
	same := func(what string, want, got []T) {
		assert.Empty(t, cmp.Diff(byName(t, want), byName(t, got)), "%s of %T with selector %q", what, got, o.selector)
	}
	same("cache", list.Items, lister.List(labels.Everything()))
	same("views", list.Items, lister.View().List(labels.Everything()))
	for _, color := range colors {
		want := slices.DeleteFunc(slices.Clone(list.Items), func(obj T) bool { return obj.GetAnnotations()[colorAnnotation] != color })
		same("index", want, o.byColor.List(color))
	}
	same("subscriber", list.Items, o.prompt.list())
	select {
	case <-o.thawed:
		same("blocked subscriber", list.Items, o.frozen.list())
	default:
	}

	status := o.informer.Status()
	assert.NoError(t, status.LastError)
	assert.Empty(t, status.Undecodable)
	for ; o.relists < status.Relists; o.relists++ {
		o.counts.add("relists")
	}
}

func byName[T typed.Object](t assert.TestingT, objects []T) map[string]string {
	texts := map[string]string{}
	for _, obj := range objects {
		text, err := json.Marshal(obj)
		assert.NoError(t, err)
		texts[obj.GetName()] += string(text) // so that a duplicate shows
	}
	return texts
}

// A replay rebuilds a collection from events alone.
type replay[T typed.Object] struct {
	mu      sync.Mutex
	objects map[string]T
}

// apply also checks that the event follows from the ones before it.
func (r *replay[T]) apply(t assert.TestingT, event informers.Event[T]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	name, obj := event.Key.Name, event.Object()
	last, present := r.objects[name]
	assert.Equal(t, event.Type != watch.Added, present, "whether %s was present before it was %s", name, event.Type)
	if present {
		assert.Equal(t, last.GetUID(), obj.GetUID(), "UID of %s when it was %s", name, event.Type)
	}
	if present && event.Type == watch.Modified {
		assert.Equal(t, last.GetResourceVersion(), event.Old().GetResourceVersion(), "old version of %s", name)
		order, _ := listwatch.Compare(obj.GetResourceVersion(), last.GetResourceVersion())
		assert.Positive(t, order, "%s went from version %s to %s", name, last.GetResourceVersion(), obj.GetResourceVersion())
	}
	if r.objects[name] = obj; event.Type == watch.Deleted {
		delete(r.objects, name)
	}
}

func (r *replay[T]) list() (objects []T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, obj := range r.objects {
		objects = append(objects, obj)
	}
	return objects
}
