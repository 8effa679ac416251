package podstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/stream/channel"
	"github.com/kubeskiff/skiff/rest"
)

// The channels of exec and attach.
const (
	stdin channel.ID = iota
	stdout
	stderr
	status
	resize
)

const (
	maxStatusBytes = 1 << 20
	// grace is how long a silent peer is waited for when the end is in sight.
	grace = 2 * time.Second
)

// Exec runs a command through the exec subresource at path.
func Exec(ctx context.Context, client *rest.Client, path string, o rest.ExecOptions) error {
	if len(o.Command) == 0 {
		return errors.New("the Command is empty")
	}
	if o.Resize != nil && !o.TTY {
		return errors.New("Resize is set without TTY") //nolint:staticcheck // it starts with a field's name
	}
	r := channel.Request{Path: path, Resource: "pods/exec", Query: url.Values{"command": o.Command}}
	return run(ctx, client, r, rest.AttachOptions{
		Container: o.Container, Stdin: o.Stdin, Stdout: o.Stdout, Stderr: o.Stderr, TTY: o.TTY, Resize: o.Resize,
	})
}

// Attach joins a container's main process through the attach subresource at path.
func Attach(ctx context.Context, client *rest.Client, path string, o rest.AttachOptions) error {
	return run(ctx, client, channel.Request{Path: path, Resource: "pods/attach", Query: url.Values{}}, o)
}

func run(ctx context.Context, client *rest.Client, r channel.Request, o rest.AttachOptions) error {
	if o.Stdout == nil && o.TTY {
		o.Stdout = o.Stderr
	}
	if o.Stdout == nil && o.Stderr == nil {
		o.Stdout = io.Discard // a server refuses to run with no stream, and stops when the output does
	}
	session, err := channel.Open(ctx, client, withStreams(r, o))
	if err != nil {
		return err
	}
	defer session.Close(io.ErrClosedPipe)

	p := &process{session: session, options: o}
	if o.Stdin != nil {
		go p.sendInput()
	}
	if o.Resize != nil {
		go p.sendSizes()
	}
	result := make(chan error, 1)
	go func() { result <- p.receive() }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
	}
	// Let a Write finish, so that the caller may read its buffers; but one that
	// is stuck must not hold up a cancellation.
	session.Close(ctx.Err())
	select {
	case <-result:
	case <-time.After(grace):
	}
	return fmt.Errorf("%w: %w", rest.ErrExitUnknown, context.Cause(ctx))
}

// withStreams asks for the channels that o uses.
func withStreams(r channel.Request, o rest.AttachOptions) channel.Request {
	r.SPDY, r.WebSocket = channel.V4, []string{channel.V5, channel.V4}
	if o.Container != "" {
		r.Query.Set("container", o.Container)
	}
	r.Streams = make([]http.Header, resize+1)
	r.Streams[status] = http.Header{"streamType": {"error"}}
	ask := func(wanted bool, parameter string, id channel.ID, streamType string) {
		if wanted {
			r.Query.Set(parameter, "true")
			r.Streams[id] = http.Header{"streamType": {streamType}}
		}
	}
	ask(o.Stdin != nil, "stdin", stdin, "stdin")
	ask(o.Stdout != nil, "stdout", stdout, "stdout")
	ask(o.Stderr != nil, "stderr", stderr, "stderr")
	ask(o.TTY, "tty", resize, "resize")
	if o.TTY {
		r.Streams[stderr] = nil // a terminal has one output, and the node expects no other
	}
	return r
}

// A process is the near end of one exec or attach.
type process struct {
	session *channel.Session
	options rest.AttachOptions
}

// sendInput leaves failures to send to the receiver: a process may well exit
// without reading its input.
func (p *process) sendInput() {
	readErr, sendErr := p.session.SendFrom(stdin, p.options.Stdin)
	if readErr != nil {
		p.session.Close(fmt.Errorf("read Stdin: %w", readErr))
	} else if sendErr == nil {
		// A process that does not wait for the end of its input can still finish.
		if err := p.session.CloseSend(stdin); errors.Is(err, channel.ErrNoHalfClose) {
			p.session.CloseWhenQuiet(grace, err)
		}
	}
}

func (p *process) sendSizes() {
	for {
		select {
		case size, ok := <-p.options.Resize:
			if !ok || p.options.TTY && p.session.Send(resize, fmt.Appendf(nil, `{"Width":%d,"Height":%d}`, size.Width, size.Height)) != nil {
				return
			}
		case <-p.session.Done():
			return
		}
	}
}

// receive delivers output until the session ends, and returns the outcome.
func (p *process) receive() error {
	var report []byte
	buf := make([]byte, channel.BufferSize)
	for {
		event, err := p.session.Receive(buf)
		switch {
		case len(event.Data) == 0:
		case event.Channel == status:
			if len(report) == 0 {
				p.session.CloseWhenQuiet(grace, io.EOF) // in case the server does not hang up
			}
			report = append(report, event.Data...)
			if len(report) > maxStatusBytes {
				return fmt.Errorf("%w: it is longer than %d bytes", rest.ErrExitUnknown, maxStatusBytes)
			}
		default:
			if err := p.deliver(event); err != nil {
				return err
			}
			if err != nil {
				report = nil // no status vouches for output that was cut
			}
		}
		if err != nil {
			return outcome(report, err)
		}
	}
}

func (p *process) deliver(event channel.Event) error {
	name, w := "Stdout", p.options.Stdout
	if event.Channel == stderr {
		name, w = "Stderr", p.options.Stderr
	} else if event.Channel != stdout {
		return nil
	}
	if w == nil {
		return nil
	}
	n, err := w.Write(event.Data)
	if err == nil && n < len(event.Data) {
		err = io.ErrShortWrite
	}
	if err != nil {
		return fmt.Errorf("write to %s: %w", name, err)
	}
	return nil
}

// outcome interprets the status channel, given why the session ended. Only an
// explicit status of success is success.
func outcome(report []byte, ended error) error {
	if len(report) == 0 {
		if errors.Is(ended, io.EOF) {
			return fmt.Errorf("%w: the connection ended before the command did", rest.ErrExitUnknown)
		}
		return fmt.Errorf("%w: %w", rest.ErrExitUnknown, ended)
	}
	var s metav1.Status
	if err := json.Unmarshal(report, &s); err != nil || s.Status != metav1.StatusSuccess && s.Status != metav1.StatusFailure {
		return fmt.Errorf("%w: the server sent %.200q in its place", rest.ErrExitUnknown, report)
	}
	if s.Status == metav1.StatusSuccess {
		return nil
	}
	failure := &apierrors.StatusError{ErrStatus: s}
	if cause, ok := apierrors.StatusCause(failure, "ExitCode"); ok {
		if code, err := strconv.Atoi(cause.Message); err == nil {
			return &rest.ExitError{Code: code}
		}
	}
	return failure
}
