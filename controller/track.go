package controller

import (
	"context"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/cache"
)

// tracker knows what each object's last reconcile read, and queues the object when
// any of that changes. It lasts for one Run.
//
// A read is tracked before it is made, and a subscriber hears of a change after the
// cache shows it. So a change is either in what was read, or wakes the reader. While
// a pass runs, the reads of the one before still count.
//
// A cache may be locked when mu is taken, so no cache is called under it.
type tracker struct {
	controller *Controller

	mu        sync.Mutex
	closed    bool
	informers map[*cache.Cache]*followed
	reads     map[types.NamespacedName][]*target // by reader
}

// followed is an informer that some reconcile has read.
type followed struct {
	cache     *cache.Cache
	subscribe sync.Once
	ctx       context.Context // of the subscription, and of the hold on the informer
	cancel    context.CancelFunc

	// The tracker's lock guards the rest.
	targets    map[targetKey]*target
	selections selectionIndex
	unwanted   bool // its own context has ended, so it is let go with its last reader
}

// targetKey names an object, or a selection by its namespace and its selector's text.
type targetKey struct {
	object      types.NamespacedName
	isSelection bool
}

// target is an object or a selection that has readers.
type target struct {
	key      targetKey
	from     *followed
	readers  map[types.NamespacedName]passID // with the last pass that read it
	selector labels.Selector
	anchors  []anchor
}

func newTracker(c *Controller) *tracker {
	return &tracker{controller: c, informers: map[*cache.Cache]*followed{}}
}

// track makes the object of a pass a reader of a target. The selector is nil for one object.
func (t *tracker) track(p *pass, inf *informers.Informer[typed.Object], key targetKey, selector labels.Selector) {
	if f := t.addReader(p, cache.Of(inf), key, selector); f != nil {
		f.subscribe.Do(func() { t.follow(f, inf) })
	}
}

func (t *tracker) addReader(p *pass, c *cache.Cache, key targetKey, selector labels.Selector) *followed {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return nil
	}
	f := t.informers[c]
	if f == nil {
		f = &followed{cache: c}
		f.ctx, f.cancel = context.WithCancel(context.Background())
		t.informers[c] = f
	}
	read := f.targets[key]
	if read == nil {
		read = &target{key: key, from: f, readers: map[types.NamespacedName]passID{}, selector: selector}
		put(&f.targets, key, read)
		if key.isSelection {
			f.selections.add(read)
		}
	}
	if read.readers[p.key] == 0 {
		put(&t.reads, p.key, append(t.reads[p.key], read))
	}
	read.readers[p.key] = p.id
	return f
}

// follow subscribes to an informer, and keeps it running.
func (t *tracker) follow(f *followed, inf *informers.Informer[typed.Object]) {
	resource := f.cache.Endpoint.Resource.GroupResource()
	wakeAll := func(what string) {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, read := range f.targets {
			t.wakeReaders(read, newStep(action{verb: what, resource: resource}, types.NamespacedName{}))
		}
	}
	release := f.cache.Hold()
	stopObserving := f.cache.Observe(cache.Observer{
		Joined: func() { wakeAll("available") },
		Undecodable: func(obj *metav1.PartialObjectMetadata) {
			t.changed(f, "undecodable", keyOf(obj), func() []labels.Set { return []labels.Set{obj.Labels} })
		},
	})
	ignoreStop := f.cache.AfterStop(func(error) { wakeAll("stopped") })
	ignoreUnwanted := f.cache.AfterUnwanted(func(error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		f.unwanted = true
		t.dropIfUnused(f)
	})
	context.AfterFunc(f.ctx, func() {
		ignoreStop()
		ignoreUnwanted()
		stopObserving()
		release()
	})
	inf.AddHandler(f.ctx, informers.Handler[typed.Object]{OnEvent: func(change Change) {
		if !change.Initial { // a read that succeeds comes after these
			t.changed(f, verbOf(change), change.Key, func() []labels.Set { return labelsAround(change) })
		}
	}})
	if !slices.ContainsFunc(t.controller.sources, func(s *source) bool { return s.cache == f.cache }) {
		f.cache.Sync() // as Run does for those, so that a new leader reads its predecessor's work
	}
}

// changed wakes the readers of an object, and of the selections that match any of its
// sets of labels.
func (t *tracker) changed(f *followed, verb string, key types.NamespacedName, labelSets func() []labels.Set) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var concerned []*target
	if read := f.targets[targetKey{object: key}]; read != nil {
		concerned = append(concerned, read)
	}
	if !f.selections.empty() {
		concerned = append(concerned, f.selections.matching(key.Namespace, labelSets())...)
	}
	for _, read := range concerned {
		t.wakeReaders(read, newStep(action{verb: verb, resource: f.cache.Endpoint.Resource.GroupResource()}, key))
	}
}

func (t *tracker) wakeReaders(read *target, cause step) {
	for reader := range read.readers {
		t.controller.wake(reader, cause)
	}
}

// keepOnly drops the reads of an object that one pass did not repeat. With 0 it drops all.
func (t *tracker) keepOnly(reader types.NamespacedName, id passID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	reads := slices.DeleteFunc(t.reads[reader], func(read *target) bool {
		dropped := read.readers[reader] != id
		if dropped {
			t.removeReader(read, reader)
		}
		return dropped
	})
	if len(reads) > 0 {
		t.reads[reader] = reads
	} else {
		remove(&t.reads, reader)
	}
}

func (t *tracker) removeReader(read *target, reader types.NamespacedName) {
	delete(read.readers, reader)
	if len(read.readers) == 0 {
		remove(&read.from.targets, read.key)
		read.from.selections.remove(read)
		t.dropIfUnused(read.from)
	}
}

func (t *tracker) dropIfUnused(f *followed) {
	if f.unwanted && len(f.targets) == 0 && t.informers[f.cache] == f {
		delete(t.informers, f.cache)
		f.cancel()
	}
}

// close lets go of every informer.
func (t *tracker) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, f := range t.informers {
		f.cancel()
	}
	t.closed, t.informers, t.reads = true, nil, nil
}
