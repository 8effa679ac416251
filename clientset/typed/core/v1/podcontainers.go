package v1

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/rest"
)

const defaultContainerAnnotation = "kubectl.kubernetes.io/default-container"

// inContainer calls open for a container. If none is named and the server wants
// one, because the pod has several, it calls it again for the pod's default.
func (c PodClient) inContainer(ctx context.Context, name, container string, open func(container string) error) error {
	err := open(container)
	if container != "" || !apierrors.IsBadRequest(err) || !strings.Contains(err.Error(), "a container name must be specified") {
		return err
	}
	pod, unreadable := c.Get(ctx, name, rest.GetOptions{})
	if unreadable != nil {
		return err // it lists the containers to choose from
	}
	return open(defaultContainer(pod))
}

// defaultContainer chooses as kubectl does, which passes over an annotation that names no container.
func defaultContainer(pod *corev1.Pod) string {
	if annotated := findContainer(pod, pod.Annotations[defaultContainerAnnotation]); annotated != nil {
		return annotated.Name
	}
	if len(pod.Spec.Containers) == 0 {
		return ""
	}
	return pod.Spec.Containers[0].Name
}

// findContainer returns the container of any sort that has this name, or nil.
func findContainer(pod *corev1.Pod, name string) *corev1.Container {
	containers := slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers)
	for _, ephemeral := range pod.Spec.EphemeralContainers {
		containers = append(containers, corev1.Container(ephemeral.EphemeralContainerCommon))
	}
	for _, container := range containers {
		if container.Name == name {
			return &container
		}
	}
	return nil
}

// matchContainer makes opts agree with the container, which has a terminal or not
// from its start: a node waits for the streams that go with that. If the pod cannot
// be read, opts stay as they are.
func (c PodClient) matchContainer(ctx context.Context, name string, opts rest.AttachOptions) rest.AttachOptions {
	pod, err := c.Get(ctx, name, rest.GetOptions{})
	if err != nil {
		return opts
	}
	opts.Container = cmp.Or(opts.Container, defaultContainer(pod))
	if container := findContainer(pod, opts.Container); container != nil {
		opts.TTY = container.TTY
	}
	return opts
}
