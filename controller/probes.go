package controller

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/kubeskiff/skiff/informers"
)

// Healthz returns a handler for a liveness probe. It fails once one of the
// informers has stopped for good. It passes while the server is out of reach,
// which a restart would not mend.
func Healthz(infs ...Informer) http.Handler {
	return probe(infs, func(status informers.Status) bool { return !status.Stopped })
}

// Readyz returns a handler for a readiness probe. It passes while each informer is
// synced and following the server, or is optional. Do not use it in a pod that serves
// webhooks: they get no requests while it fails, and a list may need them.
func Readyz(infs ...Informer) http.Handler {
	return probe(infs, func(status informers.Status) bool {
		return !status.Stopped && (status.Optional || status.Synced && (status.LastError == nil || len(status.Unavailable) > 0))
	})
}

// probe answers 200 or 503, with a line about each informer.
func probe(infs []Informer, passes func(informers.Status) bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		var body strings.Builder
		code := http.StatusOK
		for _, inf := range infs {
			status, mark := inf.Untyped().Status(), '+'
			if !passes(status) {
				code, mark = http.StatusServiceUnavailable, '-'
			}
			fmt.Fprintf(&body, "[%c] %s: %s\n", mark, status.Name, describe(status))
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.WriteHeader(code)
		fmt.Fprint(w, body.String())
	})
}

// describe leaves out the errors, which are logged: anybody may call a probe.
func describe(status informers.Status) string {
	switch {
	case status.Stopped:
		return "stopped"
	case status.Absent:
		return "optional, and not available"
	case !status.Synced:
		return "not synced"
	case len(status.Unavailable) > 0:
		return fmt.Sprintf("without %d of its namespaces", len(status.Unavailable))
	case status.LastError != nil:
		return "out of touch with the server"
	case status.Stalled:
		return "stalled behind this client's writes"
	}
	return "ok"
}
