package model

import (
	"context"
	"io"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/kubeskiff/skiff/internal/testing/faultproxy"
)

// network is a client's way to the API servers, with faults on demand.
type network struct {
	lag   faultproxy.WatchLag
	hosts []string // which take turns
	next  http.RoundTripper

	turn      atomic.Uint64
	loseReply atomic.Bool // of the next write
	succeeded atomic.Bool // the last write did
	expiries  atomic.Int32

	mu      sync.Mutex
	watches []context.CancelFunc
}

func (n *network) wrap(next http.RoundTripper) http.RoundTripper {
	n.next = n.lag.Wrap(next)
	return n
}

// cut breaks every watch, and has so many of the next ones refused as too old.
func (n *network) cut(expiries int) {
	n.expiries.Store(int32(expiries))
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, cancel := range n.watches {
		cancel()
	}
	n.watches = nil
}

func (n *network) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, query := req.Context(), req.URL.Query()
	if query.Has("watch") {
		if query.Has("resourceVersion") && n.expiries.Add(-1) >= 0 {
			return &http.Response{StatusCode: http.StatusGone, Body: http.NoBody, Request: req}, nil
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		n.mu.Lock()
		n.watches = append(n.watches, cancel)
		n.mu.Unlock()
	}
	req = req.Clone(ctx)
	req.URL.Host = n.hosts[n.turn.Add(1)%uint64(len(n.hosts))]
	resp, err := n.next.RoundTrip(req)
	if err != nil || req.Method == http.MethodGet {
		return resp, err
	}
	n.succeeded.Store(resp.StatusCode < http.StatusMultipleChoices)
	if n.loseReply.Swap(false) {
		_, _ = io.Copy(io.Discard, resp.Body)
		resp.Body.Close()
		return nil, io.ErrUnexpectedEOF
	}
	return resp, nil
}
