package verbs

import (
	"cmp"
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/ledger"
	"github.com/kubeskiff/skiff/rest"
)

// This file tells the client's caches what a write's reply proves. Whatever it
// does not prove is left unknown, and the caches then ask the server.

// change sends a request that changes the named object. If there is a reply, read
// takes it, and fills in what it proves.
func (e *Endpoint) change(ctx context.Context, name string, r rest.Request, read func(w codec.Wire, kind string, write *ledger.Write) error) error {
	write, answered := ledger.Write{Key: e.key(name)}, false
	err := e.call(ledger.Recorded(ctx), r, func(w codec.Wire, kind string) error {
		err := read(w, kind, &write)
		answered = true
		e.record(ctx, r, write)
		return err
	})
	if !answered && errors.Is(err, rest.ErrOutcomeUnknown) {
		e.record(ctx, r, write)
	}
	return err
}

func (e *Endpoint) key(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: e.Namespace, Name: name}
}

func (e *Endpoint) record(ctx context.Context, r rest.Request, write ledger.Write) {
	if !r.Query.Has("dryRun") && e.Subresource != "token" {
		write.Verb, write.Subresource = r.Verb, e.Subresource
		e.Account().Record(ctx, write)
	}
}

// written reads the object in the reply to a create, update or patch.
func (e *Endpoint) written(write *ledger.Write, obj metav1.Object, reply codec.Wire) {
	write.Key.Name = cmp.Or(write.Key.Name, obj.GetName())
	switch {
	case e.Subresource == "scale": // a Scale has its parent's version, but not its labels
		write.UID, write.Version = obj.GetUID(), obj.GetResourceVersion()
	case e.Kind != e.Resource.GroupVersionKind():
	case isFinalized(obj): // removing the last finalizer answers with the old version
		e.removed(write, obj.GetUID())
	default:
		write.Outcome, write.Version = ledger.Stored, obj.GetResourceVersion()
		write.UID, write.Object, write.Reply = obj.GetUID(), obj, reply
	}
}

// isFinalized reports whether nothing holds up an object's deletion any more.
func isFinalized(obj metav1.Object) bool {
	grace := obj.GetDeletionGracePeriodSeconds()
	return obj.GetDeletionTimestamp() != nil && len(obj.GetFinalizers()) == 0 && (grace == nil || *grace == 0)
}

func (e *Endpoint) removed(write *ledger.Write, uid types.UID) {
	if uid != "" && !e.isCore("namespaces") { // a namespace has finalizers in its spec too
		write.Outcome, write.UID = ledger.Removed, uid
	}
}

func (e *Endpoint) isCore(plural string) bool {
	return e.Resource.Group == "" && e.Resource.Plural == plural
}
