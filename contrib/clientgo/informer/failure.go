package informer

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/kubeskiff/skiff/internal/transport/failure"
)

// LastError returns the last failure of a list or a watch, or nil.
func (inf *Informer) LastError() error {
	if err := inf.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// cacheFailed is the cache's OnError. Like client-go, it keeps routine failures from
// the watch error handler, since some handlers end the program. A watch that breaks
// is routine, unless it then cannot be opened again.
func (inf *Informer) cacheFailed(ctx context.Context, err error) {
	inf.mu.Lock()
	c := inf.cache
	inf.mu.Unlock()
	list, repeated := c.Attempt()
	if list {
		inf.listFailed(ctx, err)
		return
	}
	inf.failure.Store(&err)
	if (repeated || failure.Permanent(err)) && !inf.isRoutine(err) {
		inf.report(ctx, statusOf(err))
	}
}

func (inf *Informer) listFailed(ctx context.Context, err error) {
	inf.failure.Store(&err)
	if !inf.isRoutine(err) {
		inf.report(ctx, fmt.Errorf("failed to list %s: %w", inf.opts.typeDescription(), statusOf(err))) // client-go's words
	}
}

func (inf *Informer) isRoutine(err error) bool {
	return failure.Expired(err) || apierrors.IsTooManyRequests(err) || inf.HasSynced() && utilnet.IsConnectionRefused(err)
}

// statusOf returns the server's own error, as client-go gives it, or else err.
func statusOf(err error) error {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return status
	}
	return err
}

// report calls the watch error handler, unless the informer is stopping.
func (inf *Informer) report(ctx context.Context, err error) {
	if ctx.Err() != nil {
		return
	}
	// The reflector never runs. Handlers use it to name what failed.
	names := toolscache.ReflectorOptions{Name: inf.synced.name, TypeDescription: inf.opts.typeDescription()}
	inf.onError(ctx, toolscache.NewReflectorWithOptions(&toolscache.ListWatch{}, inf.opts.Object, nil, names), err)
}
