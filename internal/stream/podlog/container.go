package podlog

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeskiff/skiff/internal/transport/failure"
)

// A runState is what became of the run of a container whose log was opened.
type runState int

const (
	running   runState = iota
	finished           // and its log is still the container's current one
	restarted          // so its log is now the previous one
	gone               // with its pod
	hidden             // because the caller may read the log but not the pod
)

func (l *log) state(ctx context.Context) (runState, error) {
	if l.options.Previous {
		return finished, nil
	}
	pod, err := l.source.Pod(ctx)
	switch {
	case failure.Absent(err):
		return gone, nil
	case failure.Forbidden(err):
		l.source.Warn("cannot tell whether the container finished, without permission to get the pod", err)
		return hidden, nil
	case err != nil:
		return running, err
	}
	return stateOf(pod, l.options.Container, l.opened), nil
}

// stateOf judges the run that was current at the time opened.
func stateOf(pod *corev1.Pod, container string, opened time.Time) runState {
	if pod.CreationTimestamp.After(opened) {
		return gone
	}
	if container == "" && len(pod.Spec.Containers) > 0 {
		container = pod.Spec.Containers[0].Name
	}
	for _, s := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses, pod.Status.EphemeralContainerStatuses) {
		if s.Name != container {
			continue
		}
		last := s.LastTerminationState.Terminated
		switch {
		case s.State.Waiting == nil && last != nil && !last.FinishedAt.Time.Before(opened):
			return restarted
		case s.State.Running != nil:
			return running
		case s.State.Terminated != nil, last != nil:
			return finished
		}
	}
	// The status has yet to hear of a container whose log the node has served.
	if pod.Status.Phase == corev1.PodRunning {
		return running
	}
	return finished
}
