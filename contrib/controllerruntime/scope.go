package controllerruntime

import (
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/listers"
)

// scope is one Skiff informer: a kind in one namespace of a selection. It runs
// only once it is needed, so that reading a kind in one namespace takes no
// permission in the others.
type scope struct {
	informer  *informer
	namespace string
	config    cache.Config

	needed    atomic.Bool
	launch    sync.Once
	lastError atomic.Pointer[error]

	synced  chan struct{} // the rest may be used once it is closed
	source  *informers.Informer[client.Object]
	lister  listers.Lister[client.Object]
	indexes sync.Map // of name to index
}

type scopes []*scope

// need starts the scopes, now or when the cache starts.
func (all scopes) need() {
	for _, s := range all {
		if s.needed.Store(true); s.informer.cache.isStarted() {
			s.launch.Do(func() { go s.run() })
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
	if isClosed(s.synced) {
		return nil
	}
	var cause error
	select {
	case <-s.synced:
		return nil
	case <-ctx.Done():
		cause = context.Cause(ctx)
	case <-s.informer.life.Done():
		cause = context.Cause(s.informer.life)
	}
	message := fmt.Sprintf("failed waiting for the %s to sync: %v", s.informer.synced.Name(), cause)
	if last := s.lastError.Load(); last != nil {
		message += fmt.Sprintf("; its last error: %v", *last)
	}
	return apierrors.NewTimeoutError(message, 0)
}

// run fills the scope. A Skiff informer gives up when its first list is refused,
// but an operator expects to outwait a missing role or CRD, so run starts another.
func (s *scope) run() {
	ctx := s.informer.life
	collection, opts := s.collection(), s.informerOptions()
	retry := wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: math.MaxInt, Cap: 30 * time.Second}
	for {
		var err error
		s.source = informers.Start(ctx, collection, opts)
		if s.lister, err = s.source.Lister(ctx); err == nil {
			s.informer.activate(s)
			return
		}
		if ctx.Err() != nil {
			return
		}
		refusal := s.source.Status().LastError
		s.lastError.Store(&refusal)
		collection.Client.Logger().ErrorContext(ctx, "the cache cannot sync, and keeps trying", "error", refusal)
		select {
		case <-time.After(retry.Step()):
		case <-ctx.Done():
			return
		}
	}
}

func (s *scope) collection() typed.Collection[client.Object] {
	inf := s.informer
	c := typed.Collection[client.Object]{Client: inf.cache.client, Resource: inf.resource, Namespace: s.namespace, Prototype: inf.prototype}
	if selector := s.config.FieldSelector; c.Namespace == cache.AllNamespaces && inf.resource.Namespaced && selector != nil {
		c.Namespace, _ = selector.RequiresExactMatch(namespaceField) // which needs no cluster-wide permission
	}
	return c
}

func (s *scope) informerOptions() informers.Options {
	opts := informers.Options{ViewBytes: s.informer.cache.viewBytes, OnError: s.report}
	if opts.ViewBytes >= 0 {
		opts.ViewBytes = max(opts.ViewBytes/int64(len(s.informer.scopes)), 1)
	}
	if s.config.LabelSelector != nil {
		opts.LabelSelector = s.config.LabelSelector.String()
	}
	if s.config.FieldSelector != nil {
		opts.FieldSelector = s.config.FieldSelector.String()
	}
	if s.config.Transform != nil {
		opts.Transform = s.transform
	}
	return opts
}

// transform lets a TransformFunc return another object than it was given.
func (s *scope) transform(obj metav1.Object) error {
	result, err := s.config.Transform(obj)
	if err != nil {
		return err
	}
	return assign(obj, result)
}

func (s *scope) report(err error) {
	s.lastError.Store(&err)
	inf := s.informer
	if handle := inf.cache.options.DefaultWatchErrorHandler; handle != nil {
		// The reflector never runs. Handlers use it to name what failed.
		names := toolscache.ReflectorOptions{Name: inf.synced.Name(), TypeDescription: fmt.Sprintf("%T", inf.prototype)}
		if inf.kind.form != typedForm {
			names.TypeDescription = inf.kind.String()
		}
		handle(inf.life, toolscache.NewReflectorWithOptions(&toolscache.ListWatch{}, inf.prototype, nil, names), err)
	}
}
