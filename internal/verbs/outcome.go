package verbs

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/ledger"
	"github.com/kubeskiff/skiff/rest"
)

// This file works out from a reply what a write left behind, so that informers
// know what to wait for.

// listening returns the account to record a request's outcome in, or nil if
// the request changes nothing or nobody listens.
func (e *Endpoint) listening(r rest.Request) *ledger.Account {
	if account := e.Account(); account.Heard() && !r.Query.Has("dryRun") {
		return account
	}
	return nil
}

func (e *Endpoint) untold(name string) ledger.Write {
	return ledger.Write{Key: types.NamespacedName{Namespace: e.Namespace, Name: name}, Outcome: ledger.Untold}
}

// written reads the reply to a create, update or patch.
func (e *Endpoint) written(obj codec.Object) ledger.Write {
	if e.Kind != e.Resource.GroupVersionKind() { // a Scale has its parent's version, but not its labels
		w := e.untold(obj.GetName())
		w.Version = obj.GetResourceVersion()
		return w
	}
	return e.stored(obj)
}

func (e *Endpoint) stored(obj metav1.Object) ledger.Write {
	w := e.untold(obj.GetName())
	w.UID, w.Version, w.Labels, w.Outcome = obj.GetUID(), obj.GetResourceVersion(), obj.GetLabels(), ledger.Stored

	// Removing the last finalizer answers with the object at its old version.
	grace := obj.GetDeletionGracePeriodSeconds()
	if obj.GetDeletionTimestamp() != nil && len(obj.GetFinalizers()) == 0 && (grace == nil || *grace == 0) {
		return e.removed(obj)
	}
	return w
}

// deleted reads the object in the reply to a delete.
func (e *Endpoint) deleted(obj metav1.Object) ledger.Write {
	if obj.GetDeletionTimestamp() == nil {
		return e.removed(obj)
	}
	return e.stored(obj)
}

// swept reads an item in the reply to a collection's delete, which shows the
// object as it was before.
func (e *Endpoint) swept(obj metav1.Object) ledger.Write {
	if len(obj.GetFinalizers()) > 0 || e.isCore("pods") { // they may linger
		w := e.untold(obj.GetName())
		w.UID = obj.GetUID()
		return w
	}
	return e.removed(obj)
}

func (e *Endpoint) removed(obj metav1.Object) ledger.Write {
	w := e.untold(obj.GetName())
	if obj.GetUID() != "" && !e.isCore("namespaces") { // a namespace has finalizers in its spec too
		w.UID, w.Outcome = obj.GetUID(), ledger.Removed
	}
	return w
}

func (e *Endpoint) isCore(plural string) bool {
	return e.Resource.Group == "" && e.Resource.Plural == plural
}
