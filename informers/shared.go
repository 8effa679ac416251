package informers

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/cache"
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
	cache *cache.Cache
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
	return newInformer[T](factory.acquire(ctx, endpointOf(source.Collection()), opts))
}

func (f *Factory) acquire(ctx context.Context, e *verbs.Endpoint, opts Options) *cache.Cache {
	opts.Namespaces, opts.ViewBytes = slices.Compact(slices.Sorted(slices.Values(opts.Namespaces))), opts.viewBudget()
	key := shareKey{*e, fmt.Sprintf("%#v", opts)}

	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.shares[key]
	if s == nil || s.cache.Stopped() {
		s = &share{cache: cache.Start(context.WithoutCancel(ctx), e, opts.config())}
		if f.shares == nil {
			f.shares = map[shareKey]*share{}
		}
		f.shares[key] = s
	}
	s.users++
	context.AfterFunc(ctx, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		s.users--
		if s.users == 0 {
			s.cache.Dismiss(context.Cause(ctx))
			if f.shares[key] == s {
				delete(f.shares, key)
			}
		}
	})
	return s.cache
}
