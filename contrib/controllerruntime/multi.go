package controllerruntime

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	toolscache "k8s.io/client-go/tools/cache"
)

// multiInformer is the cache.Informer of a kind in several namespaces.
type multiInformer struct {
	scopes scopes
	*synced
}

// multiRegistration is a handler's registration with each scope.
type multiRegistration struct {
	parts map[*scope]toolscache.ResourceEventHandlerRegistration
	*synced
	cancel context.CancelFunc
}

func (m *multiInformer) AddEventHandler(handler toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	return m.AddEventHandlerWithOptions(handler, toolscache.HandlerOptions{})
}

func (m *multiInformer) AddEventHandlerWithResyncPeriod(handler toolscache.ResourceEventHandler, period time.Duration) (toolscache.ResourceEventHandlerRegistration, error) {
	return m.AddEventHandlerWithOptions(handler, toolscache.HandlerOptions{ResyncPeriod: &period})
}

func (m *multiInformer) AddEventHandlerWithOptions(handler toolscache.ResourceEventHandler, opts toolscache.HandlerOptions) (toolscache.ResourceEventHandlerRegistration, error) {
	parts := map[*scope]toolscache.ResourceEventHandlerRegistration{}
	for _, s := range m.scopes {
		part, err := s.AddEventHandlerWithOptions(handler, opts)
		if err != nil {
			return nil, err // the scopes stop together, which removes the other parts
		}
		parts[s] = part
	}
	registered, cancel := context.WithCancel(m.life)
	return &multiRegistration{parts, allSynced(registered, slices.Collect(maps.Values(parts))), cancel}, nil
}

func (m *multiInformer) RemoveEventHandler(handle toolscache.ResourceEventHandlerRegistration) (err error) {
	r, ok := handle.(*multiRegistration)
	if !ok {
		return fmt.Errorf("remove a handler from the %s: a %T is not one of its registrations", m.Name(), handle)
	}
	for _, s := range m.scopes {
		if part := r.parts[s]; part != nil {
			r.cancel()
			err = errors.Join(err, s.RemoveEventHandler(part))
		}
	}
	return err
}

func (m *multiInformer) AddIndexers(indexers toolscache.Indexers) error {
	for _, s := range m.scopes {
		if err := s.AddIndexers(indexers); err != nil {
			return err
		}
	}
	return nil
}

func (m *multiInformer) IsStopped() bool {
	return !slices.ContainsFunc(m.scopes, func(s *scope) bool { return !s.IsStopped() })
}

// synced is done once each of several parts is.
type synced struct {
	life  context.Context
	parts []toolscache.DoneChecker
	await sync.Once
	done  chan struct{}
}

func allSynced[T toolscache.ResourceEventHandlerRegistration](life context.Context, parts []T) *synced {
	s := &synced{life: life, done: make(chan struct{})}
	for _, part := range parts {
		s.parts = append(s.parts, part.HasSyncedChecker())
	}
	return s
}

func (s *synced) HasSynced() bool {
	return !slices.ContainsFunc(s.parts, func(part toolscache.DoneChecker) bool { return !toolscache.IsDone(part) })
}

func (s *synced) HasSyncedChecker() toolscache.DoneChecker { return s }

func (s *synced) Name() string { return s.parts[0].Name() }

func (s *synced) Done() <-chan struct{} {
	if s.HasSynced() {
		return closed
	}
	s.await.Do(func() {
		go func() {
			if toolscache.WaitFor(s.life, "", s.parts...) {
				close(s.done)
			}
		}()
	})
	return s.done
}

var closed = func() chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}()
