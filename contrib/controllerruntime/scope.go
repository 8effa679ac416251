package controllerruntime

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/kubeskiff/skiff/contrib/clientgo/informer"
)

// scope is the informer of a kind in one namespace of a selection. It runs only
// once it is needed, so that reading a kind in one namespace takes no permission
// in the others.
type scope struct {
	*informer.Informer
	kind   *kindCache
	config cache.Config
	needed atomic.Bool
	launch sync.Once
}

func newScope(kc *kindCache, opts informer.Options, config cache.Config) *scope {
	if opts.Namespace == cache.AllNamespaces && config.FieldSelector != nil {
		opts.Namespace, _ = config.FieldSelector.RequiresExactMatch(namespaceField) // which needs no cluster-wide permission
	}
	opts.TweakListOptions = func(list *metav1.ListOptions) {
		if config.LabelSelector != nil {
			list.LabelSelector = config.LabelSelector.String()
		}
		if config.FieldSelector != nil {
			list.FieldSelector = config.FieldSelector.String()
		}
	}
	// The period is spread by a tenth either way, so that controllers do not all wake at once.
	opts.Resync = time.Duration(float64(*config.SyncPeriod) * (0.9 + rand.Float64()/5))

	inf := informer.New(kc.cache.client, opts)
	// These fail only once it has started.
	_ = inf.SetTransform(config.Transform)
	_ = inf.SetWatchErrorHandlerWithContext(kc.cache.options.DefaultWatchErrorHandler)
	return &scope{Informer: inf, kind: kc, config: config}
}

type scopes []*scope

// need starts the scopes, now or when the cache starts.
func (all scopes) need() {
	for _, s := range all {
		s.needed.Store(true)
		if s.kind.cache.isStarted() {
			s.launch.Do(func() { s.kind.run(s) })
		}
	}
}

func (all scopes) wait(ctx context.Context) error {
	for _, s := range all {
		if err := s.wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// wait returns once the scope has synced. Like the stock cache, it fails with a
// timeout error whatever the cause.
func (s *scope) wait(ctx context.Context) error {
	if s.HasSynced() {
		return nil
	}
	var cause error
	select {
	case <-s.HasSyncedChecker().Done():
		return nil
	case <-ctx.Done():
		cause = context.Cause(ctx)
	case <-s.kind.life.Done():
		cause = context.Cause(s.kind.life)
	}
	message := fmt.Sprintf("failed waiting for the %s to sync: %v", s.HasSyncedChecker().Name(), cause)
	if last := s.LastError(); last != nil {
		message += fmt.Sprintf("; its last error: %v", last)
	}
	return apierrors.NewTimeoutError(message, 0)
}
