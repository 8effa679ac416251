// Package record reports Events about objects, as kubectl describe shows them. It
// sits on clientset/typed and on package controller's queue.
//
// Recording never blocks and never fails: Events are sent in the background and
// retried, repeats are merged into a count, and Close sends what is left. A
// recorder needs permission to create and patch events in the core group.
package record
