package rest

import (
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/transport/backoff"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/internal/transport/sealed"
)

const (
	// maxReconnects is low so that a server that is down is reported promptly.
	maxReconnects = 3
	maxRedirects  = 10
	firstPause    = 100 * time.Millisecond
	longestPause  = 5 * time.Second
	// A longer Retry-After is the caller's to decide on.
	maxRetryAfter = 2 * time.Minute
)

// retry attempts req until it succeeds, or until another attempt would be
// unsafe or pointless.
func (c *call) retry(req *http.Request, maxRetries int) (_ *http.Response, err error) {
	defer func() { err = failure.WithStatus(err) }()
	var reconnects, redirects int
	pauses := backoff.Backoff{First: firstPause, Max: longestPause}
	for retries := 0; ; {
		leave, err := c.throttle()
		if err != nil {
			return nil, err
		}
		resp, err := c.authenticate(req)
		leave()
		if err == nil {
			err = c.receive(req, resp)
		}
		c.report(req, resp, err)
		if err == nil {
			return resp, nil
		}

		if next := c.redirect(req, resp); next != nil && redirects < maxRedirects {
			req = next
			redirects++
			continue
		}
		if c.mayHaveRun(req, resp, err) {
			return nil, fmt.Errorf("%w; %w, so check the object before repeating the request", err, ErrOutcomeUnknown)
		}
		pause, again := pauses.Next(), c.transient && reconnects < maxReconnects
		if resp == nil {
			reconnects++
		} else {
			pause, again = pauseAfter(req, resp, err, pause)
		}
		if !again || retries >= maxRetries {
			return nil, err
		}
		retries++
		if why := c.sleep(pause); why != nil {
			return nil, fmt.Errorf("%w while waiting to retry after: %w", why, err)
		}
	}
}

// pauseAfter says how long to wait after a refusal, and whether to try again.
func pauseAfter(req *http.Request, resp *http.Response, err error, fallback time.Duration) (time.Duration, bool) {
	throttled := resp.StatusCode == http.StatusTooManyRequests
	pause, told := retryAfter(resp)
	switch {
	case !throttled && resp.StatusCode < 500, errors.Is(err, ErrTooLarge):
		return 0, false
	case throttled && strings.HasSuffix(req.URL.Path, "/eviction") && req.Method == http.MethodPost && !apierrors.IsUnexpectedServerError(err):
		return 0, false // a Status here is the verdict of a disruption budget
	case apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge):
		return 0, false // the server has waited already, and may never get there
	case !told:
		return fallback, throttled
	}
	// Jitter only adds, so that no client comes back early.
	return pause + rand.N(pause/4+firstPause), pause <= maxRetryAfter
}

func retryAfter(resp *http.Response) (time.Duration, bool) {
	value := resp.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 64); err == nil {
		return time.Duration(min(seconds, math.MaxInt32)) * time.Second, true
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), 0), true
	}
	return 0, false
}

// redirect returns the request to follow a redirect with, or nil. Only reads
// are redirected, and only within the server.
func (c *call) redirect(req *http.Request, resp *http.Response) *http.Request {
	if resp == nil || resp.StatusCode/100 != 3 || !isRead(req.Method) || resp.Header.Get("Location") == "" {
		return nil
	}
	target, err := req.URL.Parse(resp.Header.Get("Location"))
	if err != nil || !c.client.serves(target) {
		return nil
	}
	next := req.WithContext(req.Context())
	next.URL = target
	return next
}

// throttle waits for the client's rate limit, if it has one, and then for its
// gate. Call leave once the attempt has its answer.
func (c *call) throttle() (leave func(), _ error) {
	if c.stream || c.lane != nil {
		return func() {}, nil
	}
	if c.client.limiter != nil {
		turn := c.client.limiter.Reserve()
		c.attempt.Throttled = turn.Delay()
		if why := c.sleep(c.attempt.Throttled); why != nil {
			turn.Cancel()
			return nil, fmt.Errorf("wait for the limit of Config.QPS: %w", why)
		}
	}
	return sealed.Of(c.client).Gate.Enter(c.ctx), nil
}

// sleep returns why the call ended, if it did.
func (c *call) sleep(pause time.Duration) error {
	if backoff.Sleep(c.ctx, pause) != nil {
		return c.ended()
	}
	return nil
}

// neverSent recognises the failures that come before any request, even from a
// transport that does not report its progress to httptrace.
func neverSent(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial" || isFromProxy(err) || isUntrusted(err) || isCertificateRefused(err) || isUnprocessed(err)
}

func isFromProxy(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "proxyconnect"
}

// isTransient reports whether a connection's failure is worth a quick retry.
func isTransient(err error) bool {
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
		return false
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return false
	}
	return !isUntrusted(err) && !isCertificateRefused(err) && !isNotTLS(err)
}

func isUntrusted(err error) bool {
	_, ok := errors.AsType[*tls.CertificateVerificationError](err)
	return ok
}

func isNotTLS(err error) bool {
	_, ok := errors.AsType[tls.RecordHeaderError](err)
	return ok
}

// isCertificateRefused goes by the text, as crypto/tls does not export the
// alerts that a peer sends.
func isCertificateRefused(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "remote error" && strings.Contains(op.Err.Error(), "certificate")
}
