package server

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/clientset/fake/internal/kinds"
)

// SetLogs sets the text of a container's log.
func (h *Handler) SetLogs(namespace, pod, name, text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.logs[container{namespace, pod, name}] = text
	close(h.logged)
	h.logged = make(chan struct{})
}

// log returns a container's log, and a channel that is closed when it may have changed.
func (h *Handler) log(which container) (text string, ok bool, changed <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	text, ok = h.logs[which]
	return text, ok, h.logged
}

func (h *Handler) serveLogs(c *call) error {
	which, err := h.container(c)
	if err != nil {
		return err
	}
	text, ok, _ := h.log(which)
	query := c.HTTP.URL.Query()
	switch stream := query.Get("stream"); {
	case !ok:
		return kinds.Unsupported("runs no containers, and SetLogs has given it no log for %q in pod %q", which.name, which.pod)
	case c.flag("previous"), c.flag("timestamps"), query.Has("sinceSeconds"), query.Has("sinceTime"), stream != "" && stream != corev1.LogStreamAll:
		return kinds.Unsupported("knows neither the time, the stream nor the run of a log line")
	}
	tail, err := c.limit("tailLines")
	if err != nil {
		return err
	}
	budget, err := c.limit("limitBytes")
	if err != nil {
		return err
	}
	lines := slices.Collect(strings.Lines(text))
	c.writer.Header().Set("Content-Type", "text/plain")
	h.sendLog(c, which, strings.Join(lines[:max(0, len(lines)-tail)], ""), budget)
	return nil
}

// sendLog sends up to budget bytes of what follows the text already seen. For a
// client that follows the log, it goes on until the container has ended.
func (h *Handler) sendLog(c *call, which container, seen string, budget int) {
	for {
		podChanged := h.registry.Changed(c.target)
		last := !c.flag("follow") || h.ended(c, which)
		text, _, logChanged := h.log(which)
		fresh := strings.TrimPrefix(text, seen)
		n, err := io.WriteString(c.writer, fresh[:min(len(fresh), budget)])
		seen, budget = text, budget-n
		if err != nil || last || budget == 0 || http.NewResponseController(c.writer).Flush() != nil {
			return
		}
		select {
		case <-podChanged:
		case <-logChanged:
		case <-c.HTTP.Context().Done():
			return
		}
	}
}

// ended reports whether a container's pod is gone, or says that it has exited.
func (h *Handler) ended(c *call, which container) bool {
	pod, err := h.pod(c)
	if err != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return true
	}
	statuses := slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses, pod.Status.EphemeralContainerStatuses)
	return slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == which.name && s.State.Terminated != nil })
}

// limit reads a query parameter that sets a maximum.
func (c *call) limit(name string) (int, error) {
	text := c.HTTP.URL.Query().Get(name)
	if text == "" {
		return math.MaxInt, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return 0, apierrors.NewBadRequest(fmt.Sprintf("%s is %q, which is not a count", name, text))
	}
	return n, nil
}
