package controller

import "time"

// Metrics measures controllers. Its methods are called from many goroutines, and
// must be quick. The module contrib/prometheus has an implementation.
type Metrics interface {
	// Running is called as Run begins, and the function it returns as Run ends.
	// Calling queue gives the state of the controller's queue at that moment.
	Running(controller string, workers int, queue func() QueueStatus) (stopped func())
	// Reconciled is called after each reconcile.
	Reconciled(Report)
}

// Report describes one reconcile, with any call of OnGone before it.
type Report struct {
	Controller string
	Outcome    Outcome
	// Waited is the time in the queue, and Took that of the reconcile itself.
	Waited, Took time.Duration
	// CacheWait is the time between the two, until the caches showed the client's
	// writes. It includes any time for which the object was held back.
	CacheWait time.Duration
	// TimedOut is set if the reconcile outlasted Options.Timeout.
	TimedOut bool
}

// Outcome says how a reconcile ended.
type Outcome string

// The outcomes of a reconcile.
const (
	Succeeded Outcome = "succeeded"
	Requeued  Outcome = "requeued" // it succeeded, with a RequeueAfter
	Waiting   Outcome = "waiting"  // it returned the NotFound of a Get, and runs again when that object comes
	Failed    Outcome = "failed"   // it returned an error, and will be retried
	Panicked  Outcome = "panicked" // it will be retried
	GaveUp    Outcome = "gave up"  // it returned a Terminal error
)
