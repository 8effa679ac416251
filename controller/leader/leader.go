package leader

import (
	"context"
	"errors"
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/transport/lane"
	"github.com/kubeskiff/skiff/internal/transport/sealed"
	"github.com/kubeskiff/skiff/rest"
)

// ErrLost is in the cause of the work's context, and in Run's error, when the
// Lease could not be kept.
var ErrLost = errors.New("leadership lost")

// Run waits until it holds the Lease, calls work, releases the Lease when work
// returns, and returns work's error.
//
// The context of work ends when ctx does, and the Lease is then kept until work
// returns. It also ends when the Lease is lost: work must then stop at once, and
// Run returns an error that wraps [ErrLost]. Call Run again to stand again.
//
// Without having called work, Run returns the cause if ctx ends, [rest.ErrClosed] if
// the client is closed, and the server's error if that goes on refusing, for some
// seconds, to show or create the Lease.
func Run(ctx context.Context, client *rest.Client, opts Options, work func(context.Context) error) error {
	opts, err := opts.complete()
	var t *tenure
	if err == nil {
		c := newCandidate(client, opts)
		defer func() { c.lane.Close() }()
		t, err = c.campaign(ctx)
	}
	if err != nil {
		return fmt.Errorf("wait for lease %q in namespace %q: %w", opts.Name, opts.Namespace, err)
	}
	return t.serve(ctx, work)
}

func newCandidate(client *rest.Client, opts Options) *candidate {
	resource := typed.Resource{Group: coordinationv1.GroupName, Version: "v1", Kind: "Lease", Plural: "leases", Namespaced: true}
	return &candidate{
		Options: opts,
		leases:  typed.For[*coordinationv1.Lease](client, resource).Namespace(opts.Namespace),
		lane:    lane.New(),
		gate:    &sealed.Of(client).Gate,
		log:     client.Logger().With("lease", opts.Namespace+"/"+opts.Name, "identity", opts.Identity),
	}
}

type tenureKey struct{}

// Term returns the number of the term that ctx, or a context derived from it, was
// made for. It is the Lease's leaseTransitions, which grows with each change of
// leader, so a store that refuses lower numbers than it has seen shuts out a
// former leader. Outside Run, ok is false.
func Term(ctx context.Context) (term int32, ok bool) {
	t, ok := ctx.Value(tenureKey{}).(*tenure)
	if !ok {
		return 0, false
	}
	return t.term, true
}

// WhileHeld is context.WithoutCancel, except that the result still ends when the
// Lease of an enclosing Run is lost or released. It is for work that should be
// finished after a request to stop, but only by the leader.
func WhileHeld(ctx context.Context) context.Context {
	detached := context.WithoutCancel(ctx)
	if t, ok := ctx.Value(tenureKey{}).(*tenure); ok {
		return heldContext{t.held, detached}
	}
	return detached
}

// heldContext ends with a tenure, but has the values of another context. Unlike a
// child of the tenure's context it is registered nowhere, so it needs no cancel.
type heldContext struct {
	context.Context
	values context.Context
}

// Value falls back on the tenure's context, which is how package context finds
// the cause of its end.
func (c heldContext) Value(key any) any {
	if value := c.values.Value(key); value != nil {
		return value
	}
	return c.Context.Value(key)
}
