package podlog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeskiff/skiff/internal/transport/backoff"
	"github.com/kubeskiff/skiff/rest"
)

// A pod's status trails its containers, so a log can end a little before it shows.
const (
	statusLag  = 5 * time.Second
	statusPoll = 500 * time.Millisecond
)

// Source is where a log comes from.
type Source struct {
	Client *rest.Client
	// Path is the escaped path of the log subresource.
	Path string
	// Pod gets the pod.
	Pod func(context.Context) (*corev1.Pod, error)
	// Explain puts what was tried in front of an error.
	Explain func(error) error
	// Warn reports trouble that does not end the log.
	Warn func(message string, err error)
}

// log is one reply, and what is needed to judge its end. One goroutine reads it;
// any may close it.
type log struct {
	source  Source
	options rest.LogOptions
	ctx     context.Context
	cancel  context.CancelCauseFunc

	body   io.ReadCloser
	opened time.Time // first, by the server's clock and to the second
	read   int64
	err    error
}

// Open opens a log. Reading it gives io.EOF only at the log's true end.
func Open(ctx context.Context, source Source, options rest.LogOptions) (io.ReadCloser, error) {
	if options.Resume && !options.Follow {
		return nil, source.Explain(errors.New("the option Resume needs Follow"))
	}
	l := &log{source: source, options: options}
	l.ctx, l.cancel = context.WithCancelCause(ctx)
	var reader io.ReadCloser = l
	var err error
	if options.Resume {
		reader, err = openResumer(l)
	} else {
		err = l.open(options)
	}
	if err != nil {
		l.Close()
		return nil, source.Explain(err)
	}
	return reader, nil
}

func (l *log) open(options rest.LogOptions) error {
	resp, err := l.source.Client.Do(l.ctx, rest.Request{
		Path: l.source.Path, Query: options.Query(), Stream: true, Verb: "get", Resource: "pods/log",
	})
	if err != nil {
		return err
	}
	// Close only cancels, as it may run beside a Read that replaces the body.
	stop := context.AfterFunc(l.ctx, func() { resp.Body.Close() })
	l.body = replyBody{resp.Body, stop}
	if l.opened.IsZero() {
		l.opened, err = http.ParseTime(resp.Header.Get("Date"))
		if err != nil {
			l.opened = time.Now().Truncate(time.Second)
		}
	}
	return nil
}

type replyBody struct {
	io.ReadCloser
	stop func() bool
}

func (b replyBody) Close() error {
	b.stop()
	return b.ReadCloser.Close()
}

func (l *log) Read(p []byte) (n int, err error) {
	if l.err == nil {
		n, l.err = l.body.Read(p)
		l.read += int64(n)
		if n > 0 {
			return n, nil // judging the end may take a while
		}
	}
	if l.err != nil && l.body != nil {
		l.body.Close()
		l.body, l.err = nil, l.finish(l.judge(l.err))
	}
	return 0, l.err
}

// Close ends the log, and a Read that is waiting.
func (l *log) Close() error {
	l.cancel(http.ErrBodyReadAfterClose)
	return nil
}

// finish turns the reason for which a log ended, nil if it is complete, into the
// result of its last Read.
func (l *log) finish(err error) error {
	defer l.Close()
	switch {
	case err == nil:
		return io.EOF
	case l.ctx.Err() != nil:
		return l.source.Explain(context.Cause(l.ctx))
	}
	return l.source.Explain(fmt.Errorf("%w: %w", rest.ErrInterrupted, err))
}

// judge returns nil if a reply that ended with err was the whole log.
func (l *log) judge(err error) error {
	if err != io.EOF { //nolint:errorlint // only a bare EOF is a clean end
		return err
	}
	if limit := l.options.LimitBytes; !l.options.Follow || limit != nil && l.read >= *limit {
		return nil
	}
	for deadline := time.Now().Add(statusLag); ; {
		switch state, err := l.state(l.ctx); {
		case err != nil:
			return fmt.Errorf("the log ended, and the container may still be running: %w", err)
		case state != running:
			return nil
		case time.Now().After(deadline):
			return errors.New("the log ended while the container is still running; LogOptions.Resume would reopen it")
		}
		if err := backoff.Sleep(l.ctx, statusPoll); err != nil {
			return err
		}
	}
}
