package dynamic

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/verbs/apigroup"
	"github.com/kubeskiff/skiff/rest"
)

// WaitOptions are the options of [Client.WaitReady].
type WaitOptions struct {
	// Progress hears of each new state of an object that had to be waited for,
	// one call at a time.
	Progress func(Manifest, Readiness)
}

// WaitReady waits until each object that [Client.Apply] stored is ready, as
// [ReadinessOf] judges it. A custom object whose CRD promises conditions is also
// waited for until its controller has written some.
//
// It returns as soon as one object has failed. If ctx ends first, the error
// gives the last state of each that is not ready.
func (c *Client) WaitReady(ctx context.Context, results []Result, opts WaitOptions) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var (
		waits    sync.WaitGroup
		mu       sync.Mutex // held during Progress
		failures = make([]error, len(results))
		reports  = map[typed.Resource]bool{}
	)
	for i, r := range results {
		if !r.stored {
			continue
		}
		if _, asked := reports[r.Resource]; !asked {
			reports[r.Resource] = c.reportsConditions(ctx, r.Resource)
		}
		expectStatus := reports[r.Resource]
		waits.Go(func() {
			err := c.awaitReady(ctx, &r, expectStatus, func(state Readiness) {
				if opts.Progress != nil {
					mu.Lock()
					defer mu.Unlock()
					opts.Progress(r.Manifest, state)
				}
			})
			if err != nil && !errors.Is(err, errOtherFailed) {
				failures[i] = r.Manifest.blame(err)
				if ctx.Err() == nil {
					stop(errOtherFailed)
				}
			}
		})
	}
	waits.Wait()
	return errors.Join(failures...)
}

var errOtherFailed = errors.New("another object has failed")

func (c *Client) awaitReady(ctx context.Context, r *Result, expectStatus bool, progress func(Readiness)) error {
	judge := func(obj *unstructured.Unstructured) Readiness {
		if expectStatus && len(at[map[string]any](obj.Object, "status")) == 0 {
			return waiting("its controller has not written a status")
		}
		return ReadinessOf(obj)
	}
	last := judge(r.Live)
	if last.Ready {
		return nil
	}
	progress(last)
	live, err := c.clientFor(r).WaitFor(ctx, r.Live.GetName(), func(obj *unstructured.Unstructured) (bool, error) {
		if state := judge(obj); state != last {
			last = state
			progress(state)
		}
		if last.Failed {
			return false, errors.New("it has failed")
		}
		return last.Ready, nil
	})
	if err != nil {
		return fmt.Errorf("%s is not ready: %s: %w", r.Manifest, last.Detail, err)
	}
	r.Live = live
	return nil
}

// reportsConditions reports whether a resource has a CRD with a status that may
// hold conditions. A new object has no status, so it cannot tell that itself.
func (c *Client) reportsConditions(ctx context.Context, r typed.Resource) bool {
	if apigroup.BuiltIn(r.Group) {
		return false
	}
	crd, err := c.Resource(crdResource).Get(ctx, r.GroupResource().String(), rest.GetOptions{})
	if err != nil {
		return false // the kind is built in, or the caller may not read CRDs
	}
	return slices.ContainsFunc(at[[]any](crd.Object, "spec", "versions"), func(version any) bool {
		fields := at[map[string]any](version, "schema", "openAPIV3Schema", "properties", "status", "properties")
		freeForm := fields == nil && at[any](version, "subresources", "status") != nil
		return at[string](version, "name") == r.Version && (fields["conditions"] != nil || freeForm)
	})
}
