package controller

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/kubeskiff/skiff/internal/cache"
)

// RunAll runs several controllers as one, in the manner of [Controller.Run]. If one
// fails, the others are told to stop. It returns once all have.
func RunAll(ctx context.Context, controllers ...*Controller) error {
	for i, c := range controllers {
		for _, earlier := range controllers[:i] {
			if c.sharesChildrenWith(earlier) {
				return fmt.Errorf("run controllers: two on %s are named %q, so each would prune the other's children",
					c.primary.Resource().GroupResource(), c.opts.Name)
			}
		}
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var running sync.WaitGroup
	failures := make([]error, len(controllers))
	for i, c := range controllers {
		running.Go(func() {
			failures[i] = c.Run(ctx)
			if failures[i] != nil {
				stop()
			}
		})
	}
	running.Wait()
	return errors.Join(failures...)
}

func (c *Controller) sharesChildrenWith(other *Controller) bool {
	return c.nameErr == nil && other.nameErr == nil && c.opts.Name == other.opts.Name && cache.Of(c.primary) == cache.Of(other.primary)
}
