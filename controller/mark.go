package controller

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeskiff/skiff/internal/codec"
)

// This file is the format of what Declare leaves in clusters, which every later
// release must read. docs/declaring.md describes it.

// ChildLabel is on every child that [Declare] makes, and holds the controller's name.
// An informer can select by it, to cache nothing else.
const ChildLabel = "kubeskiff.github.io/controller"

const (
	markAnnotation = "kubeskiff.github.io/child"
	hashAnnotation = "kubeskiff.github.io/hash"
	markVersion    = 1
	finalizerInfix = ".v1.kubeskiff.github.io/"
)

// tie is what makes a child go with its owner.
type tie string

const (
	byReference tie = "reference" // the garbage collector deletes it
	byFinalizer tie = "finalizer" // the controller does
	kept        tie = "kept"      // nobody does
)

// mark says whose child an object is.
type mark struct {
	Version    int    `json:"version"`
	Controller string `json:"controller"`
	// Child is the object's own namespace and name, so that a copy is not taken for it.
	Child string `json:"child"`
	Tie   tie    `json:"tie"`
	Owner struct {
		Kind      string    `json:"kind"`
		Namespace string    `json:"namespace,omitempty"`
		Name      string    `json:"name"`
		UID       types.UID `json:"uid"`
	} `json:"owner"`
}

func (p *pass) markFor(child types.NamespacedName, tie tie) string {
	m := mark{Version: markVersion, Controller: p.controller.opts.Name, Child: pathOf(child), Tie: tie}
	m.Owner.Kind, m.Owner.Namespace, m.Owner.Name, m.Owner.UID = p.owner.Kind, p.key.Namespace, p.key.Name, p.owner.UID
	text, _ := codec.MarshalJSON(&m) // plain data cannot fail
	return string(text)
}

// readMark returns the mark that was written for obj, or the zero mark. Of a later
// version it returns only the number.
func readMark(obj metav1.Object) (m mark) {
	text := obj.GetAnnotations()[markAnnotation]
	if text == "" {
		return mark{}
	}
	err := codec.UnmarshalJSON([]byte(text), &m)
	switch {
	case m.Version > markVersion:
		return mark{Version: m.Version}
	case err != nil || m.Version != markVersion || m.Child != pathOf(keyOf(obj)):
		return mark{}
	}
	return m
}

// provenMark is readMark, but only if the controller that the mark names has applied
// the object. Kubernetes copies annotations to other objects of the same name.
func provenMark(obj metav1.Object) mark {
	m := readMark(obj)
	if m.Version == markVersion && applyEntry(obj.GetManagedFields(), m.Controller) < 0 {
		return mark{}
	}
	return m
}

// applyEntry returns the index of what a manager has applied, or -1.
func applyEntry(entries []metav1.ManagedFieldsEntry, manager string) int {
	return slices.IndexFunc(entries, func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == manager && e.Operation == metav1.ManagedFieldsOperationApply && e.Subresource == ""
	})
}

// finalizerFor returns the finalizer of an owner that has children of a resource
// beyond the garbage collector's reach. With one for each resource, a deletion needs
// no cache but those that may hold such children.
func (c *Controller) finalizerFor(resource schema.GroupResource) string {
	return resource.String() + finalizerInfix + c.opts.Name
}

func (c *Controller) isOwnFinalizer(finalizer string) bool {
	return c.nameErr == nil && strings.HasSuffix(finalizer, finalizerInfix+c.opts.Name)
}

var errNoName = errors.New("the controller needs an Options.Name, which identifies its children and must never change")

// checkName says why a controller's name cannot mark children, or returns nil.
func checkName(name string) error {
	if name == "" {
		return errNoName
	}
	if problems := validation.IsValidLabelValue(name); len(problems) > 0 {
		return fmt.Errorf("Options.Name %q goes into a label of each child: %s", name, cmp.Or(problems...))
	}
	return nil
}
