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
	// Kept means that the object has left its set, and that it was not safe to prune.
	Kept Outcome = "kept"
	// Failed means that the object was not written.
	Failed Outcome = "failed"
	// Unknown means that the request was sent and no answer came.
	Unknown Outcome = "unknown"
	// Skipped means that the work stopped before the object's turn.
	Skipped Outcome = "skipped"
)

func (o Outcome) applied() bool { return o == Created || o == Changed || o == Unchanged }

// Result reports on one object.
type Result struct {
	// Manifest is what was asked for, in the namespace that it was given. For an
	// object that has left its set, it holds just the kind and the name.
	Manifest Manifest
	Resource typed.Resource
	Outcome  Outcome
	// Before is the object as it was, or nil if there was none. Like Live, it holds
	// a Secret's values; [Result.Diff] hides them.
	Before *unstructured.Unstructured
	// Live is the object as the server returned it. It is nil without an answer,
	// and may be nil with Unchecked.
	Live *unstructured.Unstructured
	// Unchecked means that a dry run could not have the server check the object,
	// because its namespace or CRD changes in the same call.
	Unchecked bool
	// Note gives the reason for Kept and for Unchecked.
	Note string
	// Err is set with Failed and Unknown, and when a step after the write failed.
	Err error

	stored bool // by an Apply, which left it as Live shows
	dryRun bool
}

// String returns a line for a log, such as "deployment.apps/web in shop: created".
func (r Result) String() string {
	line := r.Manifest.String() + ": " + string(r.Outcome)
	if r.Note != "" {
		line += " (" + r.Note + ")"
	}
	return line
}
