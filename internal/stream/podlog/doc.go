// Package podlog reads a container's log, behind a pod's Logs method.
//
// A followed log needs care because its end is ambiguous: the API server ends
// the reply in good order whether the container finished, or the node went away
// or timed out. So the pod's status decides what the end meant.
package podlog
