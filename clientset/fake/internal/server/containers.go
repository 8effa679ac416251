package server

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeskiff/skiff/clientset/fake/internal/kinds"
)

type container struct{ namespace, pod, name string }

// container returns the container that a log or exec request means.
func (h *Handler) container(c *call) (container, error) {
	obj, err := h.registry.Get(c.target, "")
	if err != nil {
		return container{}, err
	}
	var pod corev1.Pod
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &pod); err != nil {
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

// SetLogs sets the text of a container's log.
func (h *Handler) SetLogs(namespace, pod, name, text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.logs[container{namespace, pod, name}] = text
}

func (h *Handler) serveLogs(c *call) error {
	which, err := h.container(c)
	if err != nil {
		return err
	}
	h.mu.Lock()
	text, ok := h.logs[which]
	h.mu.Unlock()
	query := c.HTTP.URL.Query()
	switch stream := query.Get("stream"); {
	case !ok:
		return kinds.Unsupported("runs no containers, and SetLogs has given it no log for %q in pod %q", which.name, which.pod)
	case c.flag("previous"), c.flag("timestamps"), query.Has("sinceSeconds"), query.Has("sinceTime"), stream != "" && stream != corev1.LogStreamAll:
		return kinds.Unsupported("knows neither the time, the stream nor the run of a log line")
	}

	lines := slices.Collect(strings.Lines(text))
	tail, err := c.limit("tailLines", len(lines))
	if err != nil {
		return err
	}
	text = strings.Join(lines[len(lines)-tail:], "")
	size, err := c.limit("limitBytes", len(text))
	if err != nil {
		return err
	}
	c.sendBytes(http.StatusOK, "text/plain", []byte(text[:size]))
	return nil
}

// limit returns how much of what is available a query parameter allows.
func (c *call) limit(name string, available int) (int, error) {
	text := c.HTTP.URL.Query().Get(name)
	if text == "" {
		return available, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return 0, apierrors.NewBadRequest(fmt.Sprintf("%s is %q, which is not a count", name, text))
	}
	return min(n, available), nil
}
