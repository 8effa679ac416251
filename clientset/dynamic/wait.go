package dynamic

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/listwatch"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/internal/verbs/apigroup"
	"github.com/kubeskiff/skiff/rest"
)

// Rule judges the objects of one kind. It may be called from several goroutines at once.
type Rule func(*unstructured.Unstructured) Readiness

// WaitOptions are the options of [Client.WaitReady].
type WaitOptions struct {
	// Progress hears of each new state of an object that had to be waited for, and
	// of each object that is not judged, one call at a time.
	Progress func(Manifest, Readiness)
	// Rules replace Skiff's own judgement of the kinds that they name.
	Rules map[schema.GroupKind]Rule
	// Namespace is for the objects that state none. Empty means "default".
	Namespace string
}

// WaitReady waits until each object is ready, as [ReadinessOf] judges it. A custom
// object whose CRD promises conditions or a phase is also waited for until its
// controller has written some.
//
// It takes the results of [Client.Apply], and passes over the objects that were
// not stored. For any other object, pass a Result that has just a Manifest.
//
// It returns as soon as one object has failed or is gone. If ctx ends first, the
// error gives the last state of each that is not ready.
func (c *Client) WaitReady(ctx context.Context, results []Result, opts WaitOptions) error {
	targets, err := c.awaited(ctx, results, opts)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var (
		waits    sync.WaitGroup
		mu       sync.Mutex // held during Progress
		failures = make([]error, len(targets))
		judge    = &judge{client: c, rules: opts.Rules}
	)
	for i, r := range targets {
		w := &waiter{judge: judge, result: &r, progress: func(state Readiness) {
			if opts.Progress != nil {
				mu.Lock()
				defer mu.Unlock()
				opts.Progress(r.Manifest, state)
			}
		}}
		waits.Go(func() {
			if err := w.wait(ctx); err != nil && !errors.Is(err, errOtherFailed) {
				failures[i] = r.Manifest.blame(err)
				stop(errOtherFailed)
			}
		})
	}
	waits.Wait()
	return errors.Join(failures...)
}

var (
	errOtherFailed = errors.New("another object has failed")
	errFailed      = errors.New("it has failed")
)

// awaited returns the results that there is something to wait for, each with its
// resource and in its namespace.
func (c *Client) awaited(ctx context.Context, results []Result, opts WaitOptions) (targets []Result, err error) {
	for _, r := range results {
		if r.dryRun || r.Outcome != "" && !r.Outcome.applied() {
			continue
		}
		if r.Manifest.Object == nil {
			r.Manifest.Object = r.Live
		}
		if r.Resource.Plural == "" || r.Manifest.Object == nil {
			if err := checkAddress(r.Manifest.Object); err != nil {
				return nil, r.Manifest.blame(err)
			}
			r.Resource, err = c.discovery.ResourceForKind(ctx, r.Manifest.Object.GroupVersionKind())
			if err != nil {
				return nil, r.Manifest.blame(err)
			}
		}
		namespace := opts.Namespace
		if r.Live != nil && r.Live.GetNamespace() != "" {
			namespace = r.Live.GetNamespace()
		}
		r.Manifest.Object = placed(r.Manifest.Object, r.Resource, namespace)
		// Most of a bundle is kinds such as ConfigMap, which are ready by being stored.
		kind := r.Resource.GroupVersionKind().GroupKind()
		inert := apigroup.BuiltIn(kind.Group) && builtInRules[kind.String()] == nil && opts.Rules[kind] == nil
		if !r.stored || !inert || r.Live == nil || ReadinessOf(r.Live) != ready() {
			targets = append(targets, r)
		}
	}
	return targets, nil
}

// A waiter follows one object until it is ready.
//
// A failure ends the wait, unless it is left over from before the latest change.
// Then the controller has some time to withdraw it, which the overdue timer measures.
type waiter struct {
	*judge
	result   *Result
	progress func(Readiness)
	// enough, if set, ends the wait early.
	enough func(*unstructured.Unstructured) bool

	seen    *unstructured.Unstructured
	last    Readiness
	overdue *time.Timer
	stop    context.CancelCauseFunc
}

func (w *waiter) wait(ctx context.Context) error {
	ctx, w.stop = context.WithCancelCause(ctx)
	defer w.stop(nil)
	defer w.stopTimer()
	r := w.result
	id := identityOf(r.Manifest.Object)

	// What is ready already needs no watch, nor the permission for one.
	obj, err := w.client.clientFor(r).Get(ctx, id.name, rest.GetOptions{})
	done := false
	switch {
	case err == nil:
		done, err = w.see(ctx, obj)
	case failure.Absent(err):
		done, err = w.see(ctx, nil)
	case ctx.Err() == nil:
		err = nil // the watch tries for longer, and knows which errors are final
	}
	if !done && err == nil {
		objects := verbs.New(w.client.rest, verbs.Resource(r.Resource), id.namespace, codec.TypeOf(reflect.TypeFor[*unstructured.Unstructured]()))
		err = listwatch.Follow(ctx, objects, id.name, func(next codec.Object) (bool, error) {
			obj, _ := next.(*unstructured.Unstructured)
			return w.see(ctx, obj)
		})
	}
	if err != nil {
		return w.explain(ctx, err)
	}
	return nil
}

// see takes the object's next state, or nil if it does not exist.
func (w *waiter) see(ctx context.Context, obj *unstructured.Unstructured) (done bool, _ error) {
	if obj == nil {
		return w.seeAbsence()
	}
	w.seen = obj
	state, err := w.readiness(ctx, obj, w.result.Resource)
	if err != nil {
		return false, err
	}
	var patience time.Duration
	if state.Failed {
		patience = w.patienceWith(ctx, obj, w.result.Before)
	}
	if patience == 0 {
		w.stopTimer()
	} else {
		state = waiting("it had failed before the latest change (%s)", state.Detail)
		if w.overdue == nil {
			w.overdue = time.AfterFunc(patience, func() { w.stop(fmt.Errorf("%w again, with no progress in %v", errFailed, patience)) })
		}
	}
	w.report(state)
	if state.Failed {
		return false, errFailed
	}
	return state.Ready || w.enough != nil && w.enough(obj), nil
}

func (w *waiter) seeAbsence() (done bool, _ error) {
	r := w.result
	isJob := r.Resource.Group == "batch" && r.Resource.Kind == "Job"
	switch {
	case isJob && r.stored && r.Live != nil && subjectOf(r.Live).condition("Complete").isTrue():
		return true, nil
	case isJob:
		w.report(failed("it is gone, so its outcome is unknown; a Job is deleted ttlSecondsAfterFinished after it ends"))
	default:
		w.report(failed("it is gone, or was never there"))
	}
	return false, apierrors.NewNotFound(r.Resource.GroupResource(), r.Manifest.Object.GetName())
}

func (w *waiter) report(state Readiness) {
	readyAtOnce := w.last == Readiness{} && state.Ready && !state.NotJudged
	if state != w.last && !readyAtOnce {
		w.progress(state)
	}
	w.last = state
}

func (w *waiter) stopTimer() {
	if w.overdue != nil {
		w.overdue.Stop()
		w.overdue = nil
	}
}

func (w *waiter) explain(ctx context.Context, err error) error {
	r := w.result
	if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) && errors.Is(err, ctx.Err()) {
		err = cause
	}
	if w.last == (Readiness{}) && r.Live != nil { // the wait ended before its first read
		w.last = ReadinessOf(r.Live)
		if w.last.Ready {
			w.last.Detail = "it could not be read"
		}
	}
	kind := r.Resource.GroupVersionKind().GroupKind()
	if ctx.Err() != nil && !errors.Is(err, errFailed) && !apigroup.BuiltIn(kind.Group) && w.rules[kind] == nil {
		err = fmt.Errorf("%w; if that is as it should be, give %s a rule in WaitOptions.Rules", err, kind)
	}
	if w.last.Detail != "" {
		err = fmt.Errorf("%s: %w", w.last.Detail, err)
	}
	return fmt.Errorf("%s is not ready: %w", r.Manifest, err)
}
