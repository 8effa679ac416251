package engine

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/kubeskiff/skiff/internal/backoff"
	"github.com/kubeskiff/skiff/internal/codec"
)

// This file sorts the failures of lists and watches by what cures them.

// lostHistory reports whether a watch cannot go on from its version, because
// the server has forgotten it or has not reached it. A new list is the cure.
func lostHistory(err error) bool {
	return isGone(err) || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}

// unreadable reports whether the same request would bring the same bad bytes.
func unreadable(err error) bool {
	return errors.Is(err, codec.ErrCorrupt) || errors.Is(err, codec.ErrTooLarge) || errors.Is(err, codec.ErrNotList)
}

// Refused reports whether a request will keep failing until someone changes
// the request, the credentials or the cluster. Waiting cures all else.
func Refused(err error) bool {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return true
	}
	switch code := statusCode(err); code {
	case http.StatusRequestTimeout, http.StatusGone, http.StatusTooManyRequests:
		return false
	default:
		return code/100 == 4
	}
}

// Hopeless reports whether a first list that failed this way should be given up.
func Hopeless(err error) bool { return Refused(err) || unreadable(err) }

// rebuffed reports whether a server that is up and has time answered with an error.
func rebuffed(err error) bool {
	code := statusCode(err)
	return code != 0 && code != http.StatusTooManyRequests && !unavailable(code) && !lostHistory(err)
}

func unavailable(code int) bool {
	return code == http.StatusBadGateway || code == http.StatusServiceUnavailable
}

// Refusals tells a lasting refusal from that of a server which has just
// started and has not loaded its roles yet.
type Refusals struct{ since time.Time }

const refusalGrace = 3 * time.Second

// Final notes the outcome of an attempt, and reports whether to give up.
func (r *Refusals) Final(err error) bool {
	switch {
	case !Refused(err):
		r.since = time.Time{}
	case r.since.IsZero():
		r.since = time.Now()
	default:
		return time.Since(r.since) > refusalGrace
	}
	return false
}

// statusCode returns the HTTP status behind an error, or 0 if there is none.
func statusCode(err error) int {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return 0
	}
	return int(status.Status().Code)
}

// Compare orders two resourceVersions of one resource. It is not ok for
// versions that have no order, which an aggregated API may use.
func Compare(a, b string) (order int, ok bool) {
	if a == "" || b == "" {
		return 0, false
	}
	order, err := resourceversion.CompareResourceVersion(a, b)
	return order, err == nil
}

// pacer spaces out reconnections: closely through an outage, so that clients
// catch up soon after it, and widely when the server is there but says no.
type pacer struct{ outage, rebuff, throttle backoff.Backoff }

func newPacer() pacer {
	return pacer{
		outage:   backoff.Backoff{First: 100 * time.Millisecond, Max: 2 * time.Second},
		rebuff:   backoff.Backoff{First: 250 * time.Millisecond, Max: 5 * time.Second},
		throttle: backoff.Backoff{First: 500 * time.Millisecond, Max: 15 * time.Second},
	}
}

func (p *pacer) wait(ctx context.Context, cause error) error {
	pace := &p.outage
	if apierrors.IsTooManyRequests(cause) {
		pace = &p.throttle
	} else if rebuffed(cause) || unreadable(cause) {
		pace = &p.rebuff
	}
	told, _ := apierrors.SuggestsClientDelay(cause)
	return backoff.Sleep(ctx, min(time.Duration(told)*time.Second, time.Minute)+pace.Next())
}
