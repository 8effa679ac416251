package controller

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/cache"
	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/internal/verbs/prune"
	"github.com/kubeskiff/skiff/rest"
)

// A DeclareOption changes what [Declare] does with one child.
type DeclareOption func(*declaration)

// Keep makes a child outlive its owner, as a volume claim should. It gets no owner
// reference, and is never pruned.
func Keep() DeclareOption { return func(d *declaration) { d.tie = kept } }

// Zero sends fields although their Go value is zero, as [rest.ApplyOptions.Zero] does.
func Zero(paths ...string) DeclareOption {
	return func(d *declaration) { d.opts.Zero = append(d.opts.Zero, paths...) }
}

// Only sends no other fields than these, as [rest.ApplyOptions.Only] does, beside
// those that tie the child to its owner.
func Only(paths ...string) DeclareOption {
	return func(d *declaration) { d.opts.Only = slices.Concat([]string{}, d.opts.Only, paths) }
}

// Declare makes child exist as a child of the object that is being reconciled, and
// returns it as it now is on the server. It sends nothing if the child is already so.
// Otherwise it applies it, taking back any of its fields that somebody has changed.
// Fields that child does not set are left to others. Child itself is not changed.
//
// The informer must have been given to [Controller.Owns], and must keep managedFields.
// The controller needs an [Options.Name]. The child's namespace defaults to its owner's.
// Where an owner reference cannot reach, in another namespace, scope or cluster, the
// owner first gets a finalizer, and the controller deletes the child with it.
//
// Declare refuses an existing object that this owner does not control, and a child
// that the informer would not select. Once the owner is terminating it writes nothing,
// and for a child that does not exist it returns a NotFound in the manner of [Get].
func Declare[T typed.Object](ctx context.Context, inf *informers.Informer[T], child T, options ...DeclareOption) (none T, _ error) {
	resource := inf.Resource().GroupResource()
	p, err := activePass(ctx)
	if err != nil {
		return none, fmt.Errorf("declare %s %q: %w", resource, verbs.NameOf(child), err)
	}
	p.pruning.RLock()
	defer p.pruning.RUnlock()

	d := &declaration{pass: p, opts: rest.ApplyOptions{FieldManager: p.controller.opts.Name, Force: true}}
	d.key.Name = verbs.NameOf(child)
	for _, option := range options {
		option(d)
	}
	live, err := d.run(ctx, cache.Of(inf), child)
	did := action{verb: "declare", resource: resource}
	switch {
	case err != nil:
		did.result, err = "failed", fmt.Errorf("declare %s: %w", nameOf(resource, d.key), err)
		p.fail(err, false)
	case !d.applied:
		did.result = "unchanged"
	}
	p.note(newStep(did, d.key))
	if err != nil {
		return none, err
	}
	return live.(T), nil
}

// declaration is one call of Declare.
type declaration struct {
	pass *pass
	into *childCache
	key  types.NamespacedName
	tie  tie
	opts rest.ApplyOptions

	wanted  codec.Object // a marked copy of the child
	body    prune.Body   // what an apply of it sends, before it gets its hash
	hash    string
	applied bool
	uid     types.UID // of the live child; guarded by the pass's lock
}

// childKey identifies a child within a pass.
type childKey struct {
	cache *childCache
	key   types.NamespacedName
}

func (d *declaration) run(ctx context.Context, c *cache.Cache, child codec.Object) (codec.Object, error) {
	if err := d.check(ctx, c); err != nil {
		return nil, err
	}
	if err := d.prepare(ctx, child); err != nil {
		return nil, err
	}
	if err := d.register(); err != nil {
		return nil, err
	}
	live, err := d.into.cached(d.key)
	if err == nil {
		live, err = d.converge(ctx, live)
	}
	if err != nil {
		return nil, err
	}
	d.pass.mu.Lock()
	defer d.pass.mu.Unlock()
	d.uid = live.GetUID()
	return live, nil
}

// check finds the source for a cache, and refuses a call that cannot work.
func (d *declaration) check(ctx context.Context, c *cache.Cache) error {
	controller := d.pass.controller
	i := slices.IndexFunc(controller.children, func(cc *childCache) bool { return cc.Cache == c })
	switch {
	case controller.nameErr != nil:
		return controller.nameErr
	case i < 0:
		return errors.New("its informer was not given to Owns, so nothing would repair or prune it")
	case d.pass.pruned:
		return errors.New("this reconcile has called Prune, which must come after every Declare")
	case c.Endpoint.Type.MetadataOnly():
		return errors.New("its informer holds only metadata; use informers.Start")
	case d.key.Name == "":
		return errors.New("the child is nil or has no name")
	}
	d.into = controller.children[i]
	if !c.Config.Optional && !c.Missing() {
		return nil
	}
	switch served, err := c.Served(ctx); {
	case err != nil:
		return unreadableError{err}
	case !served:
		return errors.New("its informer cannot list the resource; if that is optional, ask Served first")
	}
	return nil
}

// register refuses a second, different declaration of a child, which would undo the
// first in every pass.
func (d *declaration) register() error {
	p, key := d.pass, childKey{d.into, d.key}
	p.mu.Lock()
	defer p.mu.Unlock()
	if earlier := p.declared[key]; earlier != nil && !bytes.Equal(earlier.body.JSON, d.body.JSON) {
		return errors.New("this reconcile has declared it already, with other content")
	}
	put(&p.declared, key, d)
	return nil
}

// converge makes the child as it is wanted, starting from what the cache has, or nil.
// Each write depends on that state, so a cache that is behind, or whose selectors hide
// a stranger's object, causes only a conflict. The server is then asked.
func (d *declaration) converge(ctx context.Context, live codec.Object) (codec.Object, error) {
	p, absent := d.pass, noVersion
	for attempt := 1; ; attempt++ {
		if live != nil && !d.isPlainlyOurs(live) && !d.hasLostMark(live) && !d.hasLostEntry(live) {
			if err := p.checkClaim(live); err != nil {
				p.controller.tracker.track(p, d.into.source.informer, targetKey{object: d.key}, nil) // to hear when it has gone
				return nil, err
			}
		}
		_, undecodable := live.(*metav1.PartialObjectMetadata)
		switch exists := live != nil && !undecodable; {
		case p.owner.DeletionTimestamp != nil && exists:
			return live, nil
		case p.owner.DeletionTimestamp != nil:
			missing := apierrors.NewNotFound(d.into.Endpoint.Resource.GroupResource(), d.key.Name)
			return nil, &absentError{fmt.Errorf("its owner is being deleted: %w", missing), p.id}
		}
		if d.tie == byFinalizer {
			if err := p.addFinalizer(ctx, p.controller.finalizerFor(d.into.Endpoint.Resource.GroupResource())); err != nil {
				return nil, err
			}
		}
		if live != nil && !undecodable && d.isSettled(live) {
			return live, nil
		}

		applied, err := d.apply(ctx, live, absent)
		if !isStale(err) || attempt == maxAttempts {
			return applied, err
		}
		if live == nil {
			absent = "" // should the server now have no such object, it does not ignore noVersion
		}
		live, err = fetch(ctx, d.into.Endpoint, d.key)
		if err != nil {
			return nil, err
		}
	}
}

// isStale reports whether an apply may have failed because the object is not the one expected.
func isStale(err error) bool {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsInvalid(err) && status.ErrStatus.Details != nil {
		return slices.ContainsFunc(status.ErrStatus.Details.Causes, func(c metav1.StatusCause) bool { return c.Field == "metadata.uid" })
	}
	return apierrors.IsConflict(err) || err != nil && strings.Contains(err.Error(), "resourceVersion should not be set")
}

// noVersion is a resourceVersion that no object has. An apply with it conflicts with
// any existing object, while a server ignores it when it creates one. The exceptions are
// resources with storage of their own, such as Services in Kubernetes 1.21.
const noVersion = "1"

// apply writes the child, on condition that it is still live, or if that is nil with
// the version for an absent object.
func (d *declaration) apply(ctx context.Context, live codec.Object, absent string) (codec.Object, error) {
	uid, version := types.UID(""), absent
	if live != nil {
		uid, version = live.GetUID(), live.GetResourceVersion()
	}
	p, e := d.pass, d.into.Endpoint.In(d.key.Namespace)
	wrote := p.expectEcho(echoKey{d.into.Cache, d.key})
	applied, err := e.ApplyEncoded(ctx, d.key.Name, d.bodyFor(uid, version), d.opts)
	if err != nil {
		return nil, err
	}
	d.applied = true
	p.applies.Add(1)
	// An apply that changes nothing has no echo, and a Transform makes the echo differ from the reply.
	if applied.GetResourceVersion() != version && d.into.Config.Transform == nil {
		wrote(applied.GetResourceVersion())
	}
	if !d.hasStrayReference(applied) {
		return applied, nil
	}
	others := slices.DeleteFunc(applied.GetOwnerReferences(), p.isOwner)
	return e.Patch(ctx, d.key.Name, types.MergePatchType, metadataPatch(applied.GetResourceVersion(), "ownerReferences", others), rest.PatchOptions{})
}

// hasStrayReference reports whether a kept child would go with its owner after all.
// An apply does not remove a reference that another manager wrote.
func (d *declaration) hasStrayReference(live codec.Object) bool {
	return d.tie == kept && slices.ContainsFunc(live.GetOwnerReferences(), d.pass.isOwner)
}

func (p *pass) isOwner(ref metav1.OwnerReference) bool { return ref.UID == p.owner.UID }
