package v1

import (
	"context"
	"io"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeskiff/skiff/internal/stream/podlog"
	"github.com/kubeskiff/skiff/rest"
)

// Logs opens a container's log, which lasts until the caller closes it or ctx ends.
//
// A followed log gives io.EOF only if the container has finished. If it is cut, or
// ends while the container runs, the error is [rest.ErrInterrupted], unless
// opts.Resume has it reopened. Telling these apart takes permission to get the pod.
func (c PodClient) Logs(ctx context.Context, name string, opts rest.LogOptions) (io.ReadCloser, error) {
	explain := func(err error) error { return c.pods().Explain("read the log of", name, err) }
	path, err := c.pods().Sub("log").ObjectPath(name)
	if err != nil {
		return nil, explain(err)
	}
	source := podlog.Source{
		Client:  c.pods().Client,
		Path:    path,
		Pod:     func(ctx context.Context) (*corev1.Pod, error) { return c.Get(ctx, name, rest.GetOptions{}) },
		Explain: explain,
		Warn:    func(message string, err error) { c.warn(ctx, message, explain(err)) },
	}
	var log io.ReadCloser
	err = c.inContainer(ctx, name, opts.Container, func(container string) (err error) {
		opts.Container = container
		log, err = podlog.Open(ctx, source, opts)
		return err
	})
	return log, err
}

func (c PodClient) warn(ctx context.Context, message string, err error) {
	c.pods().Client.Logger().WarnContext(ctx, message, "error", err)
}
