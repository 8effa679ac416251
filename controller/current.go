package controller

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/transport/backoff"
	"github.com/kubeskiff/skiff/internal/transport/failure"
)

// optional is an informer that reconciles go on without while it is absent.
type optional struct {
	informer *informers.Informer[typed.Object]
	missed   atomic.Bool // it has been, since every object was last queued
}

// absent reports whether an optional informer is still, or again, without its
// CRD or its permission.
func absent(status informers.Status) bool {
	return status.Optional && !status.Stopped && (!status.Synced || failure.Refused(status.LastError))
}

// waitCurrent returns once the informers are synced and hold the client's writes.
func (c *Controller) waitCurrent(ctx context.Context) error {
	for _, inf := range c.required {
		if _, err := inf.Lister(ctx); err != nil {
			return err
		}
	}
	for _, o := range c.optional {
		if absent(o.informer.Status()) {
			o.missed.Store(true)
		} else if _, err := o.informer.Lister(ctx); err != nil {
			return err
		}
	}
	return nil
}

// awaitOptional reconciles every object again when an informer arrives or returns.
// No event would: the children that it is for do not exist.
func (c *Controller) awaitOptional(ctx context.Context) {
	for len(c.optional) > 0 && backoff.Sleep(ctx, time.Second) == nil {
		for _, o := range c.optional {
			if absent(o.informer.Status()) {
				o.missed.Store(true)
			} else if o.missed.Swap(false) {
				c.enqueueAll(ctx)
			}
		}
	}
}
