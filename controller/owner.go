package controller

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
)

// SetOwner makes owner, as read from a client or cache, the controller of child:
// [Controller.Owns] then follows the child, and it is deleted with its owner. It
// changes only the value, and refuses a child that has another controller or that
// names another namespace. A child that names none is given the owner's, so that a
// client refuses to store it elsewhere, or as a cluster-scoped object.
func SetOwner(child metav1.Object, owner typed.Object) error {
	kind, refs := owner.GetObjectKind().GroupVersionKind(), child.GetOwnerReferences()
	var reason string
	switch present := metav1.GetControllerOfNoCopy(child); {
	case kind.Kind == "" || kind.Version == "" || owner.GetUID() == "":
		reason = "the owner lacks its kind or UID; pass it as the server returned it"
	case owner.GetNamespace() != "" && child.GetNamespace() != "" && child.GetNamespace() != owner.GetNamespace():
		reason = fmt.Sprintf("they are in namespaces %q and %q, so the garbage collector would delete the child", owner.GetNamespace(), child.GetNamespace())
	case present != nil && present.UID != owner.GetUID():
		reason = fmt.Sprintf("it is controlled by %s %q with UID %s", present.Kind, present.Name, present.UID)
	}
	if reason != "" {
		return fmt.Errorf("make %q the owner of %q: %s", owner.GetName(), child.GetName(), reason)
	}

	refs, ref := slices.Clone(refs), *metav1.NewControllerRef(owner, kind)
	if i := slices.IndexFunc(refs, func(r metav1.OwnerReference) bool { return r.UID == ref.UID }); i >= 0 {
		refs[i] = ref
	} else {
		refs = append(refs, ref)
	}
	child.SetOwnerReferences(refs)
	child.SetNamespace(cmp.Or(child.GetNamespace(), owner.GetNamespace()))
	return nil
}

// OwnerUID returns the UID of an object's controller, if it has one. Pass it to
// listers.NewIndex to find an owner's children.
func OwnerUID[T metav1.Object](obj T) []types.UID {
	if ref := metav1.GetControllerOfNoCopy(obj); ref != nil {
		return []types.UID{ref.UID}
	}
	return nil
}
