package soak

import (
	"context"
	"crypto/rand"
	"errors"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/listwatch"
	"github.com/kubeskiff/skiff/rest"
)

const (
	writesPerSecond = 6  // of each writer
	maxObjects      = 30 // of each writer

	writerLabel      = "writer"
	tierLabel        = "tier"   // for selectors
	serialAnnotation = "serial" // names the call to Create
	colorAnnotation  = "color"  // for indexes
)

var (
	tiers  = []string{"gold", "silver"}
	colors = []string{"red", "green", "blue"}
)

// A writer changes objects of its own, and keeps account of which may exist. It
// deletes only those that a reply has named, so the twin of a doubled create
// stays on the server to be found.
type writer[T typed.Object] struct {
	*soak
	id     string
	client typed.Client[T]
	build  func(payload string) T
	cache  *informers.Informer[T] // if set, it must show each write at once

	known    []record
	doubtful map[string]bool // serials of objects that may or may not exist
	freed    string          // the name of a deleted object
}

type record struct{ name, serial string }

func write[T typed.Object](ctx context.Context, s *soak, client typed.Client[T], build func(string) T, cache *informers.Informer[T]) {
	w := &writer[T]{soak: s, id: rand.Text(), client: client, build: build, cache: cache, doubtful: map[string]bool{}}
	s.checks = append(s.checks, w.check)
	s.running.Go(func() {
		for pace := rate.NewLimiter(writesPerSecond, 1); pace.Wait(ctx) == nil; {
			w.step(ctx)
		}
	})
}

func (w *writer[T]) step(life context.Context) {
	w.writing.RLock()
	defer w.writing.RUnlock()
	ctx, cancel := context.WithTimeout(life, patience)
	defer cancel()

	var err error
	switch n := mathrand.N(2 * maxObjects); {
	case n < maxObjects && len(w.known) > 0:
		err = w.update(ctx, pick(w.known))
	case n%maxObjects < len(w.known):
		err = w.delete(ctx, pick(w.known))
	default:
		err = w.create(ctx)
	}
	switch {
	case err == nil || life.Err() != nil:
	case ctx.Err() != nil:
		w.t.Errorf("a call hung: %v", err)
	case errors.Is(err, rest.ErrOutcomeUnknown):
		w.counts.add("writes of unknown outcome")
	case apierrors.IsUnauthorized(err):
		w.counts.add("calls that failed with 401")
	default:
		w.counts.add("calls that failed otherwise")
	}
}

func (w *writer[T]) create(ctx context.Context) error {
	serial := rand.Text()
	obj := w.build(strings.Repeat(serial, 40))
	obj.SetLabels(map[string]string{writerLabel: w.id, tierLabel: pick(tiers)})
	obj.SetAnnotations(map[string]string{serialAnnotation: serial, colorAnnotation: pick(colors)})
	if w.freed != "" && mathrand.N(4) == 0 {
		obj.SetName(w.freed) // a new UID under an old name
		w.freed = ""
	} else {
		obj.SetGenerateName("soak-")
	}

	obj, err := w.client.Create(ctx, obj, rest.CreateOptions{})
	if errors.Is(err, rest.ErrOutcomeUnknown) {
		w.doubtful[serial] = true
		w.counts.add("creates of unknown outcome")
	}
	if err != nil {
		return err
	}
	w.known = append(w.known, record{obj.GetName(), serial})
	w.counts.add("creates")
	return w.readBack(ctx, obj.GetName(), obj.GetResourceVersion())
}

func (w *writer[T]) update(ctx context.Context, r record) error {
	obj, err := w.client.Modify(ctx, r.name, func(obj T) error {
		obj.GetLabels()[tierLabel] = pick(tiers)
		obj.GetAnnotations()[colorAnnotation] = pick(colors)
		obj.GetAnnotations()["updated"] = time.Now().String()
		return nil
	}, rest.UpdateOptions{})
	if err != nil {
		return err
	}
	w.counts.add("updates")
	return w.readBack(ctx, r.name, obj.GetResourceVersion())
}

func (w *writer[T]) delete(ctx context.Context, r record) error {
	err := w.client.Delete(ctx, r.name, rest.DeleteOptions{})
	if err == nil || errors.Is(err, rest.ErrOutcomeUnknown) {
		w.known = slices.DeleteFunc(w.known, func(other record) bool { return other == r })
	}
	if errors.Is(err, rest.ErrOutcomeUnknown) {
		w.doubtful[r.serial] = true
	}
	if err != nil {
		return err
	}
	w.freed = r.name
	w.counts.add("deletes")
	return w.readBack(ctx, r.name, "")
}

// readBack checks that the cache has the version, or without one, lacks the object.
func (w *writer[T]) readBack(ctx context.Context, name, version string) error {
	if w.cache == nil {
		return nil
	}
	lister, err := w.cache.Lister(ctx)
	if err != nil {
		return err
	}
	cached, err := lister.Get(name)
	if version == "" {
		assert.True(w.t, apierrors.IsNotFound(err), "%s is cached after its delete", name)
	} else if assert.NoError(w.t, err) {
		order, ok := listwatch.Compare(cached.GetResourceVersion(), version)
		assert.True(w.t, ok && order >= 0, "%s is cached at %s after a write at %s", name, cached.GetResourceVersion(), version)
	}
	w.counts.add("own writes read back")
	return nil
}

// check finds one object on the server for each that the writer knows, at most
// one for each in doubt, and no others.
func (w *writer[T]) check(t assert.TestingT) {
	server := clientOf[T](w.soak, w.direct, w.client.Collection().Resource)
	list, err := server.List(w.t.Context(), rest.ListOptions{LabelSelector: writerLabel + "=" + w.id})
	if !assert.NoError(t, err) {
		return
	}
	stored := map[string]int{}
	for _, obj := range list.Items {
		stored[obj.GetAnnotations()[serialAnnotation]]++
	}
	for _, r := range w.known {
		assert.Equal(t, 1, stored[r.serial], "objects from the create of %s", r.name)
		delete(stored, r.serial)
	}
	for serial, n := range stored {
		assert.Equal(t, 1, n, "objects from one create")
		assert.True(t, w.doubtful[serial], "an object exists although its create failed or it was deleted")
	}
}
