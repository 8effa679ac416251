package controller

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/cache/store"
	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/ledger"
)

// ErrNoReconcile is the error of [Get], [List], [Declare], [Prune] and [SaveStatus]
// for a context that is not that of a running reconcile.
var ErrNoReconcile = errors.New("called outside a reconcile; pass the context that the reconcile function was given, before it returns")

// pass is one reconcile of one object. It travels in the reconcile's context, which
// the user's function may share among goroutines.
//
// The locks are taken in the order of their fields. Only mu is never held across
// a request.
type pass struct {
	controller *Controller
	key        types.NamespacedName
	id         passID
	joins      uint64 // the controller's, before the caches were read

	// These describe the object as it was loaded, whatever the reconcile does to its
	// copy. They are nil if it has gone, and entry also if it does not decode.
	owner *metav1.PartialObjectMetadata
	entry *store.Entry

	lacksWitness bool

	// These count the requests that were sent with its context, and those of them
	// with which Declare succeeded.
	requests, applies atomic.Int64

	pruning sync.RWMutex // is held for reading by Declare, so that Prune waits for it
	pruned  bool

	ownerMu   sync.Mutex // makes the writes to the owner take turns
	revisions []revision
	saved     codec.Object // the reply to the last SaveStatus that wrote

	mu         sync.Mutex
	active     bool // the reconcile function is running
	steps      []step
	fences     []fence
	declared   map[childKey]*declaration
	failure    error // of the first Get, List or Declare that failed
	failedRead bool
}

// passID tells one pass from another. It is never 0.
type passID uint64

func (id passID) String() string { return fmt.Sprintf("%016x", uint64(id)) }

type passKey struct{}

func (c *Controller) newPass(key types.NamespacedName) *pass {
	return &pass{controller: c, key: key, id: passID(rand.Uint64() | 1), joins: c.joins.Load()}
}

// setOwner keeps what the pass needs of the object that it reconciles.
func (p *pass) setOwner(obj metav1.Object) {
	p.owner = &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		Namespace: obj.GetNamespace(), Name: obj.GetName(), UID: obj.GetUID(), ResourceVersion: obj.GetResourceVersion(),
		Generation: obj.GetGeneration(), DeletionTimestamp: obj.GetDeletionTimestamp(), Finalizers: slices.Clone(obj.GetFinalizers()),
	}}
	p.owner.SetGroupVersionKind(p.controller.primary.Resource().GroupVersionKind())
	p.lacksWitness = p.controller.cachedLacksWitness(obj)
}

// attach returns a context that carries the pass.
func (p *pass) attach(ctx context.Context) context.Context {
	author := &ledger.Author{Controller: p.controller, Key: p.key, Wrote: p.noteWrite, Sending: p.noteRequest}
	return context.WithValue(ledger.WithAuthor(ctx, author), passKey{}, p)
}

func passOf(ctx context.Context) *pass {
	p, _ := ctx.Value(passKey{}).(*pass)
	return p
}

// activePass returns the pass whose reconcile function is running with ctx.
func activePass(ctx context.Context) (*pass, error) {
	p := passOf(ctx)
	if p == nil {
		return nil, ErrNoReconcile
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.active {
		return nil, ErrNoReconcile
	}
	return p, nil
}

func (p *pass) setActive(active bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.active = active
}

// fail notes that the pass may not have declared all that is wanted.
func (p *pass) fail(err error, reading bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failure == nil {
		p.failure = err
	}
	p.failedRead = p.failedRead || reading
}

func (p *pass) hasFailedRead() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.failedRead
}

func (p *pass) note(s step) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.steps = append(p.steps, s)
}

func (p *pass) noteRequest(isWrite bool) error {
	p.requests.Add(1)
	if isWrite {
		return p.checkFences()
	}
	return nil
}

func (p *pass) noteWrite(resource schema.GroupResource, w ledger.Write) {
	p.note(newStep(action{verb: w.Verb, resource: resource, subresource: w.Subresource, write: true}, w.Key))
}

// absentError says that an object does not exist. The pass has made sure to run
// again when that matters, so it needs no retry.
type absentError struct {
	error
	pass passID
}

func (e *absentError) Unwrap() error { return e.error }

// onlyAbsences reports whether an error has no other cause than objects that this
// pass found missing.
func (p *pass) onlyAbsences(err error) bool {
	switch err := err.(type) { //nolint:errorlint // it walks the tree itself
	case *absentError:
		return err.pass == p.id
	case interface{ Unwrap() error }:
		return p.onlyAbsences(err.Unwrap())
	case interface{ Unwrap() []error }:
		return !slices.ContainsFunc(err.Unwrap(), func(cause error) bool { return !p.onlyAbsences(cause) })
	}
	return false
}

func (p *pass) logger() *slog.Logger {
	return p.controller.opts.Logger.With("namespace", p.key.Namespace, "name", p.key.Name, "reconcileID", p.id.String())
}

// Logger returns the controller's logger, with the key and the ID of the reconcile
// that ctx belongs to. For any other context it returns slog.Default().
func Logger(ctx context.Context) *slog.Logger {
	if p := passOf(ctx); p != nil {
		return p.logger()
	}
	return slog.Default()
}

// ReconcileID returns the random ID of the reconcile that ctx belongs to, or "".
func ReconcileID(ctx context.Context) string {
	if p := passOf(ctx); p != nil {
		return p.id.String()
	}
	return ""
}
