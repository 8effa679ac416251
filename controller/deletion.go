package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// This file deletes, with their owner, the children that no owner reference reaches.

// deletions is what the controller's subscriber has seen of the owners that are
// terminating. The garbage collector takes its finalizer "orphan" off within moments,
// so the state that a reconcile loads may no longer show what kind of delete it was.
type deletions struct {
	mu    sync.Mutex
	byUID map[types.UID]deletion
}

type deletion struct {
	seenStart bool // the subscriber also knew the owner before
	orphans   bool
}

// noteDeletion keeps what a change to an owner says about its deletion.
func (c *Controller) noteDeletion(change Change) {
	uid := change.Meta().UID()
	var finalizers []string
	switch {
	case change.Type == watch.Deleted:
	case change.Meta().Terminating():
		finalizers = change.View().GetFinalizers()
	default:
		return
	}
	ds := &c.deletions
	ds.mu.Lock()
	defer ds.mu.Unlock()
	if !slices.ContainsFunc(finalizers, c.isOwnFinalizer) {
		remove(&ds.byUID, uid)
		return
	}
	d := ds.byUID[uid]
	d.seenStart = d.seenStart || change.Type == watch.Modified && deletionStarted(change)
	d.orphans = d.orphans || slices.Contains(finalizers, metav1.FinalizerOrphanDependents)
	put(&ds.byUID, uid, d)
}

func (ds *deletions) get(uid types.UID) (d deletion, seen bool) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	d, seen = ds.byUID[uid]
	return d, seen
}

func (ds *deletions) reset() {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	ds.byUID = nil
}

// needsFinalizing reports whether the owner's deletion waits for this controller.
func (p *pass) needsFinalizing() bool {
	return p.owner != nil && p.owner.DeletionTimestamp != nil && slices.ContainsFunc(p.owner.Finalizers, p.controller.isOwnFinalizer)
}

// finalize deletes the children behind each of the controller's finalizers, unless the
// delete orphans them, and removes those finalizers for which that has succeeded.
func (p *pass) finalize(ctx context.Context) error {
	c := p.controller
	d, seen := c.deletions.get(p.owner.UID)
	if !seen && p.entry != nil {
		return nil // the subscriber is a moment behind, and will queue the owner again
	}
	orphans, err := p.orphans(ctx, d)
	if err != nil {
		return fmt.Errorf("find out whether the delete orphans the children: %w", err)
	}

	var (
		done     []string
		failures []error
	)
	for _, finalizer := range p.owner.Finalizers {
		if !c.isOwnFinalizer(finalizer) {
			continue
		}
		if !orphans {
			if err := p.deleteChildrenBehind(ctx, finalizer); err != nil {
				failures = append(failures, fmt.Errorf("keep the finalizer %s: %w", finalizer, err))
				continue
			}
		}
		done = append(done, finalizer)
	}
	return errors.Join(append(failures, p.removeFinalizers(ctx, done))...)
}

// orphans reports whether the owner's delete leaves its children. The informer may have
// missed the finalizer that says so, in a restart or between two lists.
func (p *pass) orphans(ctx context.Context, d deletion) (bool, error) {
	switch {
	case d.orphans || slices.Contains(p.owner.Finalizers, metav1.FinalizerOrphanDependents):
		return true, nil
	case slices.Contains(p.owner.Finalizers, metav1.FinalizerDeleteDependents):
		return false, nil
	}
	orphans, known, err := p.orphansByWitness(ctx, d)
	if err == nil && !known {
		return p.orphansByChildren(ctx, d)
	}
	return orphans, err
}

// orphansByChildren looks for the last trace of an orphaning delete, for an owner that has
// lost its witness: a child whose owner reference has been removed. If nothing tells, the
// children stay, as only that can be undone.
func (p *pass) orphansByChildren(ctx context.Context, d deletion) (bool, error) {
	released := false
	for _, cc := range p.controller.children {
		if !isAbsent(ctx, cc) {
			if err := cc.WaitCurrent(ctx); err != nil && !d.seenStart {
				return false, err
			}
		}
		for _, obj := range cc.markedFor(p.owner.UID, nil) {
			if m := provenMark(obj); m.Tie != byReference || m.Owner.UID != p.owner.UID {
				continue
			}
			if slices.ContainsFunc(obj.GetOwnerReferences(), p.isOwner) {
				return false, nil // orphaning would have left none
			}
			released = released || metav1.GetControllerOfNoCopy(obj) == nil
		}
	}
	if !released && !d.seenStart {
		p.logger().Warn("leaving the children that no owner reference reaches, as nothing shows whether the delete was to orphan them",
			"selector", ChildLabel+"="+p.controller.opts.Name, "ownerUID", p.owner.UID)
	}
	return released || !d.seenStart, nil
}

// deleteChildrenBehind deletes the children for which the owner has a finalizer.
func (p *pass) deleteChildrenBehind(ctx context.Context, finalizer string) error {
	var (
		usable   bool
		failures []error
	)
	for _, cc := range p.controller.children {
		if p.controller.finalizerFor(cc.Endpoint.Resource.GroupResource()) != finalizer || cc.Config.DropManagedFields {
			continue
		}
		usable = true
		installed, err := awaitReadable(ctx, cc.Cache, "")
		failures = append(failures, err)
		if installed {
			for _, child := range p.childrenIn([]*childCache{cc}, nil, byFinalizer) {
				failures = append(failures, p.deleteChild(ctx, cc, child.object, byFinalizer))
			}
		}
	}
	if !usable {
		return errors.New("Owns was given no informer with managedFields on that resource, so its children cannot be found; " +
			"add one, or delete them and remove the finalizer by hand")
	}
	return errors.Join(failures...)
}
