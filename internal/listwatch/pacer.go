package listwatch

import (
	"context"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/kubeskiff/skiff/internal/transport/backoff"
	"github.com/kubeskiff/skiff/internal/transport/failure"
)

// lostHistory reports whether a watch cannot go on from its version, because
// the server has forgotten it or has not reached it. A new list is the cure.
func lostHistory(err error) bool {
	return failure.Expired(err) || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}

// rebuffed reports whether a server that is up and has time answered with an error.
func rebuffed(err error) bool {
	code := failure.Code(err)
	return code != 0 && code != http.StatusTooManyRequests && !unavailable(code) && !lostHistory(err)
}

func unavailable(code int) bool {
	return code == http.StatusBadGateway || code == http.StatusServiceUnavailable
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
	} else if rebuffed(cause) || failure.Unreadable(cause) {
		pace = &p.rebuff
	}
	told, _ := apierrors.SuggestsClientDelay(cause)
	return backoff.Sleep(ctx, min(time.Duration(told)*time.Second, time.Minute)+pace.Next())
}
