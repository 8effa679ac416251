// Package failure sorts errors by what cures them, so that every retry loop
// gives up on the same ones.
package failure

import (
	"crypto/tls"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/internal/codec"
)

// ErrClosed is rest.ErrClosed.
var ErrClosed = errors.New("the client is closed")

// Code returns the HTTP status behind an error, or 0 if there is none.
func Code(err error) int {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return 0
	}
	return int(status.Status().Code)
}

// Refused reports whether a request will keep failing until someone changes
// the request, the credentials or the cluster.
func Refused(err error) bool {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return true
	}
	switch code := Code(err); code {
	case http.StatusRequestTimeout, http.StatusGone, http.StatusTooManyRequests:
		return false
	default:
		return code/100 == 4
	}
}

// Unreadable reports whether the same request would bring the same bad bytes.
func Unreadable(err error) bool {
	return errors.Is(err, codec.ErrCorrupt) || errors.Is(err, codec.ErrTooLarge) || errors.Is(err, codec.ErrNotList)
}

// Permanent reports whether waiting will not cure an error.
func Permanent(err error) bool {
	return Refused(err) || Unreadable(err) || errors.Is(err, ErrClosed)
}

// Expired reports whether the server has forgotten a resourceVersion or a
// continue token.
func Expired(err error) bool { return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) }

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
