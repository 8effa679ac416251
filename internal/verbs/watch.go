package verbs

import (
	"context"
	"net/http"

	"k8s.io/apimachinery/pkg/fields"

	"github.com/kubeskiff/skiff/rest"
)

// Attempts says who retries a request. A loop that reports each failure and has
// a backoff of its own sends it Once.
type Attempts bool

// The values of Attempts.
const (
	WithRetries Attempts = false
	Once        Attempts = true
)

// OpenWatch sends one watch request. The caller closes the reply's body.
func (e *Endpoint) OpenWatch(ctx context.Context, opts rest.ListOptions, attempts Attempts) (*http.Response, error) {
	path, err := e.watchPath(opts)
	if err != nil {
		return nil, err
	}
	opts.Watch, opts.AllowWatchBookmarks = true, true
	r := e.request("watch", http.MethodGet, path, opts.Query(), aStream)
	r.NoRetry = attempts == Once
	return e.Client.Do(ctx, r)
}

func (e *Endpoint) watchPath(opts rest.ListOptions) (string, error) {
	if !opts.LegacyWatchPath {
		return e.CollectionPath()
	}
	selector, err := fields.ParseSelector(opts.FieldSelector)
	if err != nil {
		return "", err
	}
	name, _ := selector.RequiresExactMatch("metadata.name")
	if e.Resource.Namespaced && e.Namespace == "" {
		name = ""
	}
	return e.path("watch", name)
}
