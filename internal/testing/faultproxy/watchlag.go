package faultproxy

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// WatchLag holds back the events of watches while other requests run as usual.
// Set a config's WrapTransport to its Wrap method. The zero value adds no lag.
type WatchLag struct {
	delay atomic.Int64

	mu   sync.Mutex    // guards held
	held chan struct{} // non-nil during a hold, and closed at its end
}

// Delay makes the events sent from now on arrive d later.
func (w *WatchLag) Delay(d time.Duration) { w.delay.Store(int64(d)) }

// Hold keeps back all events until Release.
func (w *WatchLag) Hold() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.held == nil {
		w.held = make(chan struct{})
	}
}

// Release ends a hold. Nothing is lost.
func (w *WatchLag) Release() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.held != nil {
		close(w.held)
		w.held = nil
	}
}

// Wrap returns next with lagging watches.
func (w *WatchLag) Wrap(next http.RoundTripper) http.RoundTripper {
	return laggingTransport{lag: w, next: next}
}

// wait returns when a chunk may pass, or ctx ends.
func (w *WatchLag) wait(ctx context.Context, c chunk) {
	select {
	case <-time.After(time.Until(c.due)):
	case <-ctx.Done():
	}
	w.mu.Lock()
	held := w.held
	w.mu.Unlock()
	if held != nil {
		select {
		case <-held:
		case <-ctx.Done():
		}
	}
}

type laggingTransport struct {
	lag  *WatchLag
	next http.RoundTripper
}

func (t laggingTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	watch, _ := strconv.ParseBool(req.URL.Query().Get("watch"))
	if !watch && !strings.Contains(req.URL.Path, "/watch/") {
		return t.next.RoundTrip(req)
	}
	ctx, cancel := context.WithCancel(req.Context())
	resp, err := t.next.RoundTrip(req.WithContext(ctx))
	if err != nil {
		cancel()
		return nil, err
	}
	body := resp.Body
	r, w := io.Pipe()
	resp.Body = laggingBody{r, cancel}
	go func() {
		defer body.Close()
		for c := range readAhead(body, func() time.Duration { return time.Duration(t.lag.delay.Load()) }) {
			t.lag.wait(ctx, c)
			if ctx.Err() != nil {
				w.CloseWithError(context.Cause(ctx))
			}
			if len(c.data) > 0 {
				_, _ = w.Write(c.data) // fails only once the pipe is closed
			}
			if c.err != nil {
				w.CloseWithError(c.err)
			}
		}
	}()
	return resp, nil
}

type laggingBody struct {
	*io.PipeReader
	cancel context.CancelFunc
}

func (b laggingBody) Close() error {
	b.cancel()
	return b.PipeReader.Close()
}
