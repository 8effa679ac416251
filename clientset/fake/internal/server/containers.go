package server

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/clientset/fake/internal/registry"
)

type container struct{ namespace, pod, name string }

// container returns the container that a log or exec request means.
func (h *Handler) container(c *call) (container, error) {
	pod, err := h.pod(c)
	if err != nil {
		return container{}, err
	}
	var names []string
	for _, each := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		names = append(names, each.Name)
	}
	for _, each := range pod.Spec.EphemeralContainers {
		names = append(names, each.Name)
	}
	name := c.HTTP.URL.Query().Get("container")
	if name == "" && len(pod.Spec.Containers) == 1 {
		name = names[0]
	}
	if !slices.Contains(names, name) {
		return container{}, apierrors.NewBadRequest(fmt.Sprintf("pod %s has no container %q; name one of %v", pod.Name, name, names))
	}
	return container{pod.Namespace, pod.Name, name}, nil
}

func (h *Handler) pod(c *call) (*corev1.Pod, error) {
	obj, err := h.registry.Get(c.target, "")
	if err != nil {
		return nil, err
	}
	return registry.As[corev1.Pod](obj)
}
