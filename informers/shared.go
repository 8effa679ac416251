package informers

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/verbs"
)

// Factory lets the parts of a program share informers. The zero value is ready
// to use.
type Factory struct {
	mu     sync.Mutex
	shares map[shareKey]*share
}

type shareKey struct {
	endpoint verbs.Endpoint
	options  string
}

type share struct {
	cache *cache
	users int
}

// Shared is Start, except that calls with the same factory, client, type and
// options get one cache and one watch. That runs until the contexts of all its
// users have ended. Functions cannot be compared, so an informer with a
// Transform or OnError is never shared.
func Shared[T typed.Object](ctx context.Context, factory *Factory, source Source[T], opts Options) *Informer[T] {
	if opts.Transform != nil || opts.OnError != nil {
		return Start(ctx, source, opts)
	}
	return &Informer[T]{factory.acquire(ctx, endpointOf(source.Collection()), opts)}
}

func (f *Factory) acquire(ctx context.Context, e *verbs.Endpoint, opts Options) *cache {
	opts.Namespaces, opts.ViewBytes = slices.Compact(slices.Sorted(slices.Values(opts.Namespaces))), opts.viewBudget()
	key := shareKey{*e, fmt.Sprintf("%#v", opts)}

	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.shares[key]
	if s == nil || s.cache.stopped() {
		s = &share{cache: startCache(context.WithoutCancel(ctx), e, opts)}
		if f.shares == nil {
			f.shares = map[shareKey]*share{}
		}
		f.shares[key] = s
	}
	s.users++
	context.AfterFunc(ctx, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if s.users--; s.users == 0 {
			s.cache.dismiss(context.Cause(ctx))
			if f.shares[key] == s {
				delete(f.shares, key)
			}
		}
	})
	return s.cache
}
