package controller

import (
	"maps"
	"slices"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/informers"
)

// Change is an event from an informer of any type.
type Change = informers.Event[typed.Object]

// Filter reports whether a modification calls for a reconcile. Adds, deletes, the
// start of a deletion and a child's change of owner always do, and are not filtered.
// One that reads only Meta and OldMeta decodes nothing.
type Filter func(Change) bool

// GenerationChanged passes a change of the spec and the start of a deletion, but
// not a change of the status or metadata. For a kind without generations, such as
// ConfigMap, it passes everything.
func GenerationChanged(change Change) bool {
	generation := change.Meta().Generation()
	return generation == 0 || generation != change.OldMeta().Generation() || deletionStarted(change)
}

// deletionStarted cannot go by the generation, which not every kind raises for it.
func deletionStarted(change Change) bool {
	return change.Meta().Terminating() && !change.OldMeta().Terminating()
}

// LabelsChanged passes a change of the labels.
func LabelsChanged(change Change) bool {
	return !maps.Equal(change.Meta().Labels(), change.OldMeta().Labels())
}

// AnyOf passes what at least one of the filters passes.
func AnyOf(filters ...Filter) Filter {
	return func(change Change) bool {
		return slices.ContainsFunc(filters, func(passes Filter) bool { return passes(change) })
	}
}
