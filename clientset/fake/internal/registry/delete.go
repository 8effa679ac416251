package registry

import (
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset/fake/internal/store"
)

// Delete removes an object, or marks it if finalizers or a grace period hold
// it. The reply is the object or a Status, as a real server's is.
func (r *Registry) Delete(c Caller, t Target, options metav1.DeleteOptions) (*Object, error) {
	r.mu.Lock()
	defer r.unlock()
	return r.deleteFor(c, t, options)
}

// DeleteCollection deletes the objects that match, and returns them as they were.
func (r *Registry) DeleteCollection(c Caller, t Target, which *internalversion.ListOptions, options metav1.DeleteOptions) (*List, error) {
	r.mu.Lock()
	defer r.unlock()
	list, err := r.list(t, which)
	if err != nil {
		return nil, err
	}
	for _, obj := range list.Items {
		t.Namespace, t.Name = obj.GetNamespace(), obj.GetName()
		if _, err := r.deleteFor(c, t, options); err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return list, nil
}

// deleteFor is a client's delete, which the hooks may refuse.
func (r *Registry) deleteFor(c Caller, t Target, options metav1.DeleteOptions) (*Object, error) {
	options.TypeMeta = optionsKind("DeleteOptions")
	return c.persist(func() (*Object, error) {
		old, err := r.load(t)
		if err != nil {
			return nil, err
		}
		if err := checkPreconditions(t, old, options.Preconditions); err != nil {
			return nil, err
		}
		a := attempt{Caller: c, Target: t, operation: admissionv1.Delete, options: &options, dryRun: len(options.DryRun) > 0, old: old}
		if _, err := r.admit(r.hooks.Validating, a); err != nil {
			return nil, err
		}
		return r.delete(t, options)
	})
}

// delete acts on an object that exists. The caller has checked the preconditions.
func (r *Registry) delete(t Target, options metav1.DeleteOptions) (*Object, error) {
	old := r.store.Get(t.key())
	key, dryRun := t.key(), len(options.DryRun) > 0
	obj := marked(t, old, options)
	gone := released(key, obj)

	// A pod is marked even when it goes at once, so watchers see both steps.
	if gone && (key.Resource != pods || deleting(old) && gracePeriod(old) == 0) {
		obj = old
	} else if !dryRun && !same(old, obj) {
		r.put(key, obj)
	}
	if !gone {
		return r.read(t.Kind, obj)
	}
	if !dryRun {
		r.put(key, nil)
		obj = atRevision(obj, r.store.Revision())
	}
	if t.Kind.ReturnsDeleted {
		return r.read(t.Kind, obj)
	}
	return Success(0, &metav1.StatusDetails{Group: t.Kind.Group, Kind: t.Kind.Plural, Name: t.Name, UID: obj.GetUID()}), nil
}

func checkPreconditions(t Target, obj *Object, want *metav1.Preconditions) error {
	var err error
	switch {
	case want == nil:
	case want.UID != nil && *want.UID != obj.GetUID():
		err = fmt.Errorf("the precondition asks for UID %q, but the object has %q", *want.UID, obj.GetUID())
	case want.ResourceVersion != nil && *want.ResourceVersion != obj.GetResourceVersion():
		err = fmt.Errorf("the precondition asks for resourceVersion %q, but the object has %q", *want.ResourceVersion, obj.GetResourceVersion())
	}
	if err != nil {
		return apierrors.NewConflict(t.Kind.Resource(), t.Name, err)
	}
	return nil
}

// marked returns a copy of old that shows its deletion.
func marked(t Target, old *Object, options metav1.DeleteOptions) *Object {
	obj, resource := old.DeepCopy(), t.Kind.Storage()
	start, grace := time.Now(), int64(0)
	if resource == pods {
		grace = podGracePeriod(old, options.GracePeriodSeconds)
	}
	if deleting(old) {
		// A later delete can shorten a grace period, but not extend it.
		if gracePeriod(old) > 0 && grace >= gracePeriod(old) {
			return obj
		}
		grace = min(grace, gracePeriod(old))
		start = old.GetDeletionTimestamp().Add(-time.Duration(gracePeriod(old)) * time.Second)
	}
	obj.SetDeletionTimestamp(&metav1.Time{Time: start.Add(time.Duration(grace) * time.Second)})
	if resource != events {
		obj.SetFinalizers(propagationFinalizers(t, old.GetFinalizers(), options))
	}

	switch {
	case resource == namespaces:
		set(obj, string(corev1.NamespaceTerminating), "status", "phase")
	case resource == definitions && !deleting(old):
		obj.SetFinalizers(append(obj.GetFinalizers(), cleanupFinalizer))
	default:
		obj.SetDeletionGracePeriodSeconds(&grace)
		if !deleting(old) && old.GetGeneration() > 0 {
			obj.SetGeneration(old.GetGeneration() + 1)
		}
	}
	return obj
}

// podGracePeriod returns how many seconds a pod's kubelet gets to stop it.
func podGracePeriod(pod *Object, asked *int64) int64 {
	phase := get(pod, "status", "phase")
	running := get(pod, "spec", "nodeName") != nil && phase != string(corev1.PodSucceeded) && phase != string(corev1.PodFailed)
	seconds, stated := get(pod, "spec", "terminationGracePeriodSeconds").(int64)
	switch {
	case !running && !deleting(pod):
		return 0
	case asked != nil:
		seconds = *asked
	case deleting(pod):
		return gracePeriod(pod)
	case !stated:
		return corev1.DefaultTerminationGracePeriodSeconds
	}
	if seconds < 0 {
		return 1
	}
	return seconds
}

// propagationFinalizers returns finalizers with the one, if any, that tells
// the garbage collector what to do with dependents.
func propagationFinalizers(t Target, finalizers []string, options metav1.DeleteOptions) []string {
	orphan := slices.Contains(finalizers, metav1.FinalizerOrphanDependents)
	foreground := slices.Contains(finalizers, metav1.FinalizerDeleteDependents)
	switch legacy, policy := options.OrphanDependents, options.PropagationPolicy; { //nolint:staticcheck // servers still honour it
	case legacy != nil:
		orphan, foreground = *legacy, false
	case policy != nil:
		orphan, foreground = *policy == metav1.DeletePropagationOrphan, *policy == metav1.DeletePropagationForeground
	case !foreground:
		orphan = orphan || t.Kind.Orphans
	}
	finalizers = toggle(finalizers, metav1.FinalizerOrphanDependents, orphan)
	return toggle(finalizers, metav1.FinalizerDeleteDependents, foreground)
}

// toggle adds or removes a finalizer. An empty result is nil.
func toggle(finalizers []string, name string, present bool) []string {
	switch {
	case !present:
		finalizers = slices.DeleteFunc(finalizers, func(f string) bool { return f == name })
	case !slices.Contains(finalizers, name):
		finalizers = append(finalizers, name)
	}
	return append([]string(nil), finalizers...)
}

func deleting(obj *Object) bool { return obj.GetDeletionTimestamp() != nil }

func gracePeriod(obj *Object) int64 {
	seconds, _ := get(obj, "metadata", "deletionGracePeriodSeconds").(int64)
	return seconds
}

// released reports whether obj has been deleted and nothing holds it any more.
func released(key store.Key, obj *Object) bool {
	if key.Resource == namespaces && get(obj, "spec", "finalizers") != nil {
		return false
	}
	return deleting(obj) && len(obj.GetFinalizers()) == 0 && gracePeriod(obj) == 0
}
