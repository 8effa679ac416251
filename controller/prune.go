package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/codec"
)

// Prune deletes the children that [Declare] has made for the object being reconciled,
// in this controller, and that this pass has not declared. It looks in every informer
// that was given to [Controller.Owns]. Call it after the last Declare.
//
// It deletes nothing, and returns an error, if a [Get], [List] or Declare of this pass
// has failed, a Get's NotFound aside, or while one of those informers is incomplete.
// An optional informer that is absent is passed over. Once the owner is terminating,
// Prune does nothing.
func Prune(ctx context.Context) error {
	p, err := activePass(ctx)
	if err == nil {
		err = p.prune(ctx)
	}
	if err != nil {
		return fmt.Errorf("prune: %w", err)
	}
	return nil
}

// child is a cached object that Declare has made.
type child struct {
	from   *childCache
	object codec.Object
}

func (p *pass) prune(ctx context.Context) error {
	c := p.controller
	p.pruning.Lock()
	defer p.pruning.Unlock()
	p.pruned = true
	declared, failure := p.declaredUIDs()
	switch {
	case c.nameErr != nil:
		return c.nameErr
	case p.owner.DeletionTimestamp != nil:
		return nil
	case failure != nil:
		return fmt.Errorf("nothing is deleted after a failure: %w", failure)
	}

	// A child that a cache has yet to show causes another pass, so usually there is
	// nothing to wait for.
	present := slices.DeleteFunc(slices.Clone(c.children), func(cc *childCache) bool { return isAbsent(ctx, cc) })
	surplus := p.childrenIn(present, declared, byReference, byFinalizer)
	if len(surplus) == 0 {
		return nil
	}
	for _, cc := range present {
		if _, err := awaitReadable(ctx, cc.Cache, p.namespaceOfChildren(cc)); err != nil {
			return fmt.Errorf("nothing is deleted while a cache is incomplete: %w", err)
		}
	}
	if c.joins.Load() != p.joins {
		return nil // the reconcile may have passed over what has just arrived, and is about to run again
	}

	var failures []error
	for _, child := range surplus {
		failures = append(failures, p.deleteChild(ctx, child.from, child.object, byReference, byFinalizer))
	}
	return errors.Join(failures...)
}

// declaredUIDs goes by UID, because two informers may hold one child.
func (p *pass) declaredUIDs() (uids map[types.UID]bool, failure error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	uids = make(map[types.UID]bool, len(p.declared))
	for _, d := range p.declared {
		uids[d.uid] = true
	}
	return uids, p.failure
}

// isAbsent reports whether an optional informer cannot list its resource.
func isAbsent(ctx context.Context, cc *childCache) bool {
	if !cc.Config.Optional {
		return false
	}
	if cc.Missing() {
		return true
	}
	served, err := cc.Served(ctx)
	return err == nil && !served
}

// namespaceOfChildren returns the one namespace in which a cache can hold the owner's
// children, or "" if there may be others.
func (p *pass) namespaceOfChildren(cc *childCache) string {
	resource := cc.Endpoint.Resource
	if !resource.Namespaced || !cc.Covers(p.key.Namespace) || slices.Contains(p.owner.Finalizers, p.controller.finalizerFor(resource.GroupResource())) {
		return ""
	}
	return p.key.Namespace
}

// childrenIn returns the owner's children that have one of the ties and are not
// terminating, except those with the UIDs to skip.
func (p *pass) childrenIn(caches []*childCache, skip map[types.UID]bool, ties ...tie) (children []child) {
	for _, cc := range caches {
		for _, obj := range cc.markedFor(p.owner.UID, skip) {
			if obj.GetDeletionTimestamp() == nil && slices.Contains(ties, p.tieOf(obj)) {
				children = append(children, child{cc, obj})
			}
		}
	}
	return children
}
