package controllerruntime

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"

	"github.com/go-logr/logr"
	clientgo "k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubeskiff/skiff/rest"
)

// newClient returns a client that sends through the manager's HTTP client, and
// so has its connections, credentials and wrappers.
func newClient(config *clientgo.Config, httpClient *http.Client) (*rest.Client, error) {
	server, _, err := clientgo.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	settings := &rest.Config{
		Host:               server.String(),
		HTTPClient:         httpClient,
		UserAgent:          cmp.Or(config.UserAgent, clientgo.DefaultKubernetesUserAgent()),
		DisableCompression: config.DisableCompression,
		QPS:                config.QPS,
		Burst:              max(config.Burst, 0),
		Logger:             slog.New(logr.ToSlogHandler(log.Log.WithName("skiff"))),
	}
	if config.ContentType == rest.ContentTypeJSON {
		settings.ContentType = rest.ContentTypeJSON
	}

	const code, agent = 299, "-" // of every warning that an API server sends
	if h := config.WarningHandlerWithContext; h != nil {
		settings.WarningHandler = func(ctx context.Context, text string) { h.HandleWarningHeaderWithContext(ctx, code, agent, text) }
	} else if h := config.WarningHandler; h != nil {
		settings.WarningHandler = func(_ context.Context, text string) { h.HandleWarningHeader(code, agent, text) }
	}
	return rest.NewClient(settings)
}
