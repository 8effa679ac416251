package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/cache"
	"github.com/kubeskiff/skiff/internal/cache/store"
	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/rest"
)

// maxAttempts limits a write that is decided anew after each conflict.
const maxAttempts = 5

// childCache is an informer that was given to Owns, as Declare and Prune use it.
type childCache struct {
	*cache.Cache
	source *source
	index  func() *childIndex // is built on first use
	// sameCluster is nil until the server has been asked.
	sameCluster atomic.Pointer[bool]

	tryTransform   sync.Once
	transformDrops bool
}

func newChildCache(s *source, controller string) *childCache {
	return &childCache{
		Cache: s.cache, source: s,
		index: sync.OnceValue(func() *childIndex { return newChildIndex(s.cache.Store, controller) }),
	}
}

// cached returns the caller's own copy of an object, or nil. Of one that does not
// decode it returns the metadata.
func (cc *childCache) cached(key types.NamespacedName) (codec.Object, error) {
	entry, err := cc.Store.Get(key.Namespace, key.Name)
	if fault, ok := errors.AsType[*cache.UndecodableError](err); ok {
		return fault.Metadata.DeepCopy(), nil
	}
	if entry == nil || err != nil {
		return nil, err
	}
	return cc.Store.Object(entry, store.Passing), nil
}

// markedFor returns, read-only, the objects that may be an owner's children, except
// those with the UIDs to skip.
func (cc *childCache) markedFor(owner types.UID, skip map[types.UID]bool) (objects []codec.Object) {
	faults := cc.Undecodable()
	for _, entry := range cc.index().of(owner) {
		outdated := slices.ContainsFunc(faults, func(f *cache.UndecodableError) bool { return keyOf(f.Metadata) == entry.Key() })
		if !skip[entry.UID] && !outdated {
			objects = append(objects, cc.Store.Object(entry, store.Shared|store.Passing))
		}
	}
	for _, fault := range faults {
		if !skip[fault.Metadata.UID] && readMark(fault.Metadata).Owner.UID == owner {
			objects = append(objects, fault.Metadata)
		}
	}
	return objects
}

// dropsMarks reports whether the cache takes away what identifies a child. Any Transform
// is tried once, on the body of the first child.
func (cc *childCache) dropsMarks(body []byte) bool {
	if cc.Config.Transform != nil {
		cc.tryTransform.Do(func() {
			var failure error // it may need what a server fills in, and then shows nothing
			defer recoverInto(&failure)
			sample := cc.Endpoint.Type.New()
			failure = codec.UnmarshalJSON(body, sample)
			sample.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: readMark(sample).Controller, Operation: metav1.ManagedFieldsOperationApply}})
			cc.transformDrops = failure == nil && cc.Config.Transform(sample) == nil && provenMark(sample).Version == 0
		})
	}
	return cc.Config.DropManagedFields || cc.transformDrops
}

// tieOf returns how an object is tied to the owner of a pass, or "" if Declare did
// not make it for that owner in this controller, or it has since changed hands.
func (p *pass) tieOf(obj metav1.Object) tie {
	m, ref := provenMark(obj), metav1.GetControllerOfNoCopy(obj)
	switch {
	case m.Controller != p.controller.opts.Name || m.Owner.UID != p.owner.UID:
		return ""
	case ref != nil && ref.UID != p.owner.UID, ref == nil && m.Tie == byReference:
		return ""
	}
	return m.Tie
}

// checkClaim refuses an existing object that is not the owner's to declare.
func (p *pass) checkClaim(obj metav1.Object) error {
	m, ref := provenMark(obj), metav1.GetControllerOfNoCopy(obj)
	switch {
	case m.Version > markVersion:
		return fmt.Errorf("a later release of Skiff declared it, in format %d", m.Version)
	case ref != nil && ref.UID != p.owner.UID:
		return fmt.Errorf("it exists, and is controlled by %s %q with UID %s", ref.Kind, ref.Name, ref.UID)
	case m.Version != 0 && m.Controller != p.controller.opts.Name:
		return fmt.Errorf("it exists, and was declared by the controller %q", m.Controller)
	case ref != nil:
		return nil
	case m.Version == 0:
		return p.refuseUnproven(obj)
	case m.Tie == byReference:
		return p.refuseUnowned()
	case m.Owner.UID != p.owner.UID:
		return p.refuseAnothers(m)
	}
	return nil
}

// refuseUnproven says how to take back what may be a child that was restored from a backup.
func (p *pass) refuseUnproven(obj metav1.Object) error {
	const clearing = "clear its managedFields, by patching them to [{}]"
	switch m := readMark(obj); {
	case m.Controller != p.controller.opts.Name || m.Tie == byReference:
		return p.refuseUnowned()
	case m.Owner.UID != p.owner.UID:
		return fmt.Errorf("%w, and %s", p.refuseAnothers(m), clearing)
	}
	return fmt.Errorf("%w; if it is a restored child, %s", p.refuseUnowned(), clearing)
}

func (p *pass) refuseUnowned() error {
	return fmt.Errorf("it exists, and this %s does not control it; delete it, or choose another name", p.owner.Kind)
}

func (p *pass) refuseAnothers(m mark) error {
	return fmt.Errorf("it exists, and was declared for %s %q with UID %s; to hand it over, put the UID %s in its annotation %s",
		m.Owner.Kind, m.Owner.Name, m.Owner.UID, p.owner.UID, markAnnotation)
}

// isPlainlyOurs spares checkClaim the parsing of the usual child's mark.
func (d *declaration) isPlainlyOurs(obj metav1.Object) bool {
	ref := metav1.GetControllerOfNoCopy(obj)
	return ref != nil && d.pass.isOwner(*ref) && obj.GetAnnotations()[markAnnotation] == d.wanted.GetAnnotations()[markAnnotation]
}

// hasLostMark reports whether an object is a child without an owner reference, whose
// annotations somebody has replaced. Its label and Apply entry still show the controller.
// An owner that lacks the finalizer cannot have made a child that needs one.
func (d *declaration) hasLostMark(obj metav1.Object) bool {
	c := d.pass.controller
	if obj.GetAnnotations()[markAnnotation] != "" || metav1.GetControllerOfNoCopy(obj) != nil ||
		obj.GetLabels()[ChildLabel] != c.opts.Name || applyEntry(obj.GetManagedFields(), c.opts.Name) < 0 {
		return false
	}
	return d.tie == kept || d.tie == byFinalizer && slices.Contains(d.pass.owner.Finalizers, c.finalizerFor(d.into.Endpoint.Resource.GroupResource()))
}

// hasLostEntry reports whether an object is a child without an owner reference, whose
// managedFields were cleared or which was restored from a backup. Its mark must name this
// owner, and must not have been copied from a namesake of another kind. Whoever made such
// a copy would be in its managedFields, and the hash, which covers the kind, would differ.
func (d *declaration) hasLostEntry(obj metav1.Object) bool {
	p, entries := d.pass, obj.GetManagedFields()
	if metav1.GetControllerOfNoCopy(obj) != nil || applyEntry(entries, p.controller.opts.Name) >= 0 {
		return false
	}
	m := readMark(obj)
	return m.Controller == p.controller.opts.Name && m.Owner.UID == p.owner.UID && m.Tie != byReference &&
		(len(entries) == 0 || obj.GetAnnotations()[hashAnnotation] == d.hash)
}

// deleteChild deletes an object for as long as it is a child with one of the ties.
// The preconditions keep a lagging cache from deleting what has been released or replaced.
func (p *pass) deleteChild(ctx context.Context, from *childCache, child codec.Object, ties ...tie) error {
	key, uid := keyOf(child), child.GetUID()
	for attempt := 1; ; attempt++ {
		if child == nil || child.GetUID() != uid || child.GetDeletionTimestamp() != nil || !slices.Contains(ties, p.tieOf(child)) {
			return nil
		}
		err := from.Endpoint.In(key.Namespace).Delete(ctx, key.Name, rest.DeleteOptions{
			Preconditions:     &metav1.Preconditions{UID: &uid, ResourceVersion: new(child.GetResourceVersion())},
			PropagationPolicy: new(metav1.DeletePropagationBackground), // by default a Job would leave its pods
		})
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) || attempt == maxAttempts {
			return err
		}
		child, err = fetch(ctx, from.Endpoint.Metadata(), key)
		if err != nil {
			return err
		}
	}
}

// fetch asks the server for an object, and returns nil if there is none. It lists,
// which an informer's client is sure to be allowed.
func fetch(ctx context.Context, e *verbs.Endpoint, key types.NamespacedName) (codec.Object, error) {
	found, _, err := e.In(key.Namespace).List(ctx, rest.ListOptions{FieldSelector: verbs.WithName("", key.Name)})
	if i := slices.IndexFunc(found, func(obj codec.Object) bool { return obj.GetName() == key.Name }); i >= 0 {
		return found[i], err
	}
	return nil, err
}

// reaches reports whether an owner reference works from a namespace of a cache.
func (p *pass) reaches(ctx context.Context, cc *childCache, namespace string) (bool, error) {
	owners := cache.Of(p.controller.primary).Endpoint
	switch client := cc.Endpoint.Client; {
	case p.key.Namespace != "" && p.key.Namespace != namespace:
		return false, nil
	case client == owners.Client:
		return true, nil
	case client.URL("", nil).String() != owners.Client.URL("", nil).String():
		return false, nil
	}
	// Through a tunnel, one URL can stand for many clusters. The owner's is the one that has it.
	if cc.sameCluster.Load() == nil {
		there := owners.Metadata()
		there.Client = cc.Endpoint.Client
		twin, err := fetch(ctx, there, p.key)
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			return false, fmt.Errorf("find out whether its informer is on the owner's cluster: %w", err)
		}
		cc.sameCluster.CompareAndSwap(nil, new(twin != nil && twin.GetUID() == p.owner.UID))
	}
	return *cc.sameCluster.Load(), nil
}
