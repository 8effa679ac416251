package listwatch

import (
	"context"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/transport/backoff"
	"github.com/kubeskiff/skiff/internal/transport/failure"
)

// lostHistory reports whether a watch cannot go on from its version, because
// the server has forgotten it or has not reached it. A new list is the cure.
func lostHistory(err error) bool {
	return failure.Expired(err) || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}

// isErrorReply reports whether a server that is up and has time answered with an error.
func isErrorReply(err error) bool {
	code := failure.Code(err)
	return code != 0 && code != http.StatusTooManyRequests && !unavailable(code) && !lostHistory(err)
}

func unavailable(code int) bool {
	return code == http.StatusBadGateway || code == http.StatusServiceUnavailable
}

// pacer spaces out reconnections: closely through an outage, so that clients
// catch up soon after it, and widely when the server is there but says no. A
// resource that cannot be watched is listed again at the widest pace.
type pacer struct{ outage, failing, throttle backoff.Backoff }

func newPacer() pacer {
	return pacer{
		outage:   backoff.Backoff{First: 100 * time.Millisecond, Max: 2 * time.Second},
		failing:  backoff.Backoff{First: 250 * time.Millisecond, Max: 5 * time.Second},
		throttle: backoff.Backoff{First: 500 * time.Millisecond, Max: 15 * time.Second},
	}
}

func (p *pacer) wait(ctx context.Context, cause error) error {
	pace := &p.outage
	if apierrors.IsTooManyRequests(cause) || apierrors.IsMethodNotSupported(cause) {
		pace = &p.throttle
	} else if isErrorReply(cause) || failure.Unreadable(cause) {
		pace = &p.failing
	}
	told, _ := apierrors.SuggestsClientDelay(cause)
	return backoff.Sleep(ctx, min(time.Duration(told)*time.Second, time.Minute)+pace.Next())
}
