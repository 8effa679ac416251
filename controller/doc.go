// Package controller calls a reconcile function for each object that an informer
// caches, whenever that object or something it depends on changes. It sits on
// package informers. Packages leader and record add leader election and Events.
//
// Inside a reconcile, [Get] and [List] read any informer and track what was read.
// [Declare] and [Prune] keep the children as they should be, and [SaveStatus] the
// status. None of them writes what is already so. [Controller.Explain] tells what
// a reconcile did, and why.
//
// A controller promises:
//
//   - An object is reconciled by one worker at a time, and again if it changes
//     meanwhile. Changes go ahead of the initial list and of resyncs.
//   - Before each reconcile, every informer that the controller was given holds
//     all that the informer's client has written, so a count of children in the
//     cache is safe to act on. If one of them stalls, only the objects that its
//     missing writes concern are held back.
//   - An error or a panic is logged, and retried with a backoff for that object.
//   - When it is told to stop, running reconciles finish. When its Lease is
//     lost, they are cancelled at once.
package controller
