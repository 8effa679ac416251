// Package leader runs a function in one process at a time, by holding a Lease. It
// sits on clientset/typed, and package controller heeds it.
//
// It promises:
//
//   - The work's context ends before a rival can take the Lease, even while a
//     renewal hangs.
//   - Neither the client's other requests nor a dead connection costs it the Lease.
//   - A leader that is told to stop keeps the Lease until its work has returned,
//     and then hands it over at once.
//   - Clocks need not agree. A Lease expires when it has not changed, by the
//     observer's own stopwatch, for the duration written in it.
//   - Candidates that use client-go's leaderelection may share the Lease.
//
// No lease can stop a process that was frozen from acting as it wakes. Where that
// matters, have the thing acted on check the [Term].
package leader
