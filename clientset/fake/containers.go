package fake

import (
	"context"
	"io"

	"github.com/kubeskiff/skiff/clientset/fake/internal/server"
)

// SetLogs sets a container's log. It is served while the pod exists and has
// that container. A client that follows the log gets what later calls add to
// the text, until the pod is gone or its status says that the container has ended.
func (s *Server) SetLogs(namespace, pod, container, text string) {
	s.handler.SetLogs(namespace, pod, container, text)
}

// Exec is a command that a client runs in a container. No stream is nil: one
// that the client did not ask for is empty, or discards what it is given.
type Exec struct {
	Namespace, Pod, Container string
	Command                   []string
	Stdin                     io.Reader
	Stdout, Stderr            io.Writer
}

// HandleExec makes run stand in for every command in a pod that exists. It
// returns the exit code; ctx ends when the client leaves or the server closes.
func (s *Server) HandleExec(run func(ctx context.Context, e Exec) int) {
	s.handler.HandleExec(func(ctx context.Context, e server.Exec) int { return run(ctx, Exec(e)) })
}
