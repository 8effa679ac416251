package rest

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LogOptions are the options of a pod's Logs; see corev1.PodLogOptions.
type LogOptions struct {
	// Container defaults to the pod's only one, or else as in kubectl: to the one
	// in the annotation kubectl.kubernetes.io/default-container, or the first.
	Container string
	// Follow keeps the log open until the container ends.
	Follow bool
	// Resume reopens a followed log whenever it is interrupted, and goes on
	// from the same byte.
	Resume bool
	// Previous reads the log of the container's run before this one.
	Previous bool
	// SinceSeconds or SinceTime, but not both, leaves out older lines.
	SinceSeconds *int64
	SinceTime    *metav1.Time
	// Timestamps starts each line with its time in RFC 3339 form, and a space.
	Timestamps bool
	// TailLines starts that many lines before the end.
	TailLines *int64
	// LimitBytes ends the log after that many bytes, even within a line.
	LimitBytes *int64
	// InsecureSkipTLSVerifyBackend lets the API server accept any certificate
	// from the node.
	InsecureSkipTLSVerifyBackend bool
	// Stream is "All", "Stdout" or "Stderr". It needs the server's
	// PodLogsQuerySplitStreams feature gate.
	Stream *string
	// Pretty indents a JSON error.
	Pretty bool
}

// Query returns the options as query parameters.
func (o LogOptions) Query() url.Values {
	var q query
	q.text("container", o.Container)
	q.flag("follow", o.Follow)
	q.flag("previous", o.Previous)
	q.number("sinceSeconds", o.SinceSeconds)
	if o.SinceTime != nil {
		q.text("sinceTime", o.SinceTime.UTC().Format(time.RFC3339))
	}
	q.flag("timestamps", o.Timestamps)
	q.number("tailLines", o.TailLines)
	q.number("limitBytes", o.LimitBytes)
	q.flag("insecureSkipTLSVerifyBackend", o.InsecureSkipTLSVerifyBackend)
	if o.Stream != nil {
		q.text("stream", *o.Stream)
	}
	q.flag("pretty", o.Pretty)
	return url.Values(q)
}

// ExecOptions are the options of a pod's Exec; see corev1.PodExecOptions. All
// fields but Command and TTY mean what they do in [AttachOptions].
type ExecOptions struct {
	// Command is the program and its arguments. No shell interprets them.
	Command        []string
	Container      string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// TTY gives the command a terminal, which merges its Stderr into Stdout.
	TTY    bool
	Resize <-chan TerminalSize
}

// AttachOptions are the options of a pod's Attach; see corev1.PodAttachOptions.
type AttachOptions struct {
	// Container defaults to the pod's only one, or else as in kubectl: to the one
	// in the annotation kubectl.kubernetes.io/default-container, or the first.
	Container string
	// Stdin is the process's input, which is closed when Stdin ends. If the
	// process ends first, one Read may still be waiting after the call returns.
	Stdin io.Reader
	// Stdout and Stderr receive the output, from one goroutine, so they may be
	// the same writer. Nil discards it.
	Stdout, Stderr io.Writer
	// TTY says that the process has a terminal, which merges its Stderr into
	// Stdout. The container's own setting decides that, so TTY counts only if the
	// client may not get the pod, and must then agree with it.
	TTY bool
	// Resize delivers the terminal's size, at first and on each change. It
	// has no effect without a terminal.
	Resize <-chan TerminalSize
}

// TerminalSize is the size of a terminal, in characters.
type TerminalSize struct{ Width, Height uint16 }

// CopyOptions are the options of a pod's CopyTo and CopyFrom.
type CopyOptions struct {
	// Container defaults to the pod's only one, or else as in kubectl: to the one
	// in the annotation kubectl.kubernetes.io/default-container, or the first.
	Container string
}

// StreamProtocol says how exec, attach and port-forward reach a pod. The zero
// value tries SPDY, and WebSocket if something on the way refuses that.
type StreamProtocol string

const (
	// StreamSPDY upgrades a POST. It has every feature on every server, and the
	// node's own words arrive unchanged, but some proxies do not pass it.
	StreamSPDY StreamProtocol = "SPDY"
	// StreamWebSocket upgrades a GET. Before Kubernetes 1.30 it cannot close
	// stdin, and before 1.31 it cannot half-close a forwarded connection. An API
	// server that translates it for a node reports success if it loses that node.
	StreamWebSocket StreamProtocol = "WebSocket"
)

// ExitError is the error of a process that ended with a code other than zero.
type ExitError struct{ Code int }

func (e *ExitError) Error() string { return fmt.Sprintf("the command exited with code %d", e.Code) }

// Errors of streams, to test for with [errors.Is].
var (
	// ErrExitUnknown means that the connection to a process ended before its
	// exit status came. Its output may be incomplete, and it may still be running.
	ErrExitUnknown = errors.New("the exit status is unknown")
	// ErrInterrupted means that a log or a forwarded connection was cut short,
	// rather than ended by the container.
	ErrInterrupted = errors.New("the stream was interrupted")
)
