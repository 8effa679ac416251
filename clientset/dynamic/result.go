package dynamic

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/clientset/typed"
)

// Outcome is what became of one object, or in a dry run, what would have.
type Outcome string

// The outcomes of [Client.Apply] and [Client.Delete].
const (
	Created   Outcome = "created"
	Changed   Outcome = "changed"
	Unchanged Outcome = "unchanged"
	Deleted   Outcome = "deleted"
	// Absent means that there was nothing to delete.
	Absent Outcome = "absent"
	// Failed means that the object was not written.
	Failed Outcome = "failed"
	// Unknown means that the request was sent and no answer came.
	Unknown Outcome = "unknown"
	// Skipped means that the work stopped before the object's turn.
	Skipped Outcome = "skipped"
)

// Result reports on one object.
type Result struct {
	// Manifest is what was asked for, in the namespace that it was given.
	Manifest Manifest
	Resource typed.Resource
	Outcome  Outcome
	// Live is the object as the server returned it. It is nil without an answer,
	// and in a dry run for an object whose namespace or CRD does not exist yet.
	Live *unstructured.Unstructured
	// Err is set with Failed and Unknown, and when a wait after the write failed.
	Err error

	stored bool // by an Apply that was not a dry run
}

// String returns a line for a log, such as "deployment.apps/web in shop: created".
func (r Result) String() string { return r.Manifest.String() + ": " + string(r.Outcome) }
