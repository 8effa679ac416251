package webhook

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/kubeskiff/skiff/internal/transport/backoff"
)

// Options configures [Hooks.Serve]. The zero value suits kubebuilder's manifests.
type Options struct {
	// Addr is where to listen. The default is ":9443".
	Addr string
	// Listener replaces Addr. Serve closes it.
	Listener net.Listener

	// CertDir holds tls.crt and tls.key, which may be replaced at any time. The
	// default is k8s-webhook-server/serving-certs in [os.TempDir].
	CertDir string
	// SelfSigned replaces CertDir: Serve makes and renews its own certificate.
	SelfSigned *SelfSigned
	// ConfigureTLS may change the server's TLS settings, for example to ask for
	// the API server's client certificate.
	ConfigureTLS func(*tls.Config)

	// ShutdownDelay is how long Serve goes on after its context ends, while API
	// servers learn that the pod is going. Zero means 3 seconds, and a negative
	// value means not at all.
	ShutdownDelay time.Duration

	// Logger never gets an object's content. Nil means the logger of
	// SelfSigned.Client, or else [slog.Default].
	Logger *slog.Logger
}

// getCertificate is the type of tls.Config.GetCertificate.
type getCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error)

// Serve serves the hooks over HTTPS, with [Hooks.Readyz] at /readyz. Once ctx ends
// it answers for Options.ShutdownDelay more, finishes the requests that are
// under way, and returns nil.
//
// Run it on every replica, outside any leader election, and before waiting for
// an informer: a list may need a conversion.
func (h *Hooks) Serve(ctx context.Context, opts Options) error {
	if err := h.serve(ctx, opts); err != nil {
		return fmt.Errorf("serve webhooks: %w", err)
	}
	return nil
}

func (h *Hooks) serve(ctx context.Context, opts Options) (err error) {
	listener, log := opts.Listener, opts.logger()
	if listener == nil {
		listener, err = net.Listen("tcp", cmp.Or(opts.Addr, ":9443"))
		if err != nil {
			return err
		}
	}
	defer listener.Close()

	var renewing sync.WaitGroup
	defer renewing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	certificate, err := h.certificate(ctx, opts, &renewing)
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return err
	}

	requests := context.WithValue(context.WithoutCancel(ctx), loggerKey{}, log)
	server := &http.Server{
		Handler:           h.draining(ctx),
		TLSConfig:         &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: certificate},
		BaseContext:       func(net.Listener) context.Context { return requests },
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       maxTimeout + 5*time.Second,
		WriteTimeout:      2 * maxTimeout,
		IdleTimeout:       3 * time.Minute, // longer than the API server's, so that it closes first
	}
	defer server.Close()
	if opts.ConfigureTLS != nil {
		opts.ConfigureTLS(server.TLSConfig)
	}
	log.InfoContext(ctx, "serving webhooks", "address", listener.Addr().String())
	failed := make(chan error, 1)
	h.ready.Add(1)
	go func() { failed <- server.ServeTLS(listener, "", "") }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	h.ready.Add(-1)
	if err != nil {
		return err
	}

	_ = backoff.Sleep(requests, cmp.Or(opts.ShutdownDelay, 3*time.Second)) // that context never ends
	finishing, stop := context.WithTimeout(requests, server.WriteTimeout)
	defer stop()
	return server.Shutdown(finishing)
}

func (o Options) logger() *slog.Logger {
	if o.Logger == nil && o.SelfSigned != nil && o.SelfSigned.Client != nil {
		return o.SelfSigned.Client.Logger()
	}
	return cmp.Or(o.Logger, slog.Default())
}

// certificate returns once there is a certificate to serve.
func (h *Hooks) certificate(ctx context.Context, opts Options, renewing *sync.WaitGroup) (getCertificate, error) {
	switch {
	case opts.SelfSigned == nil:
		return loadCertDir(cmp.Or(opts.CertDir, filepath.Join(os.TempDir(), "k8s-webhook-server", "serving-certs")), opts.logger())
	case opts.CertDir != "":
		return nil, errors.New("both CertDir and SelfSigned are set")
	}
	return opts.SelfSigned.start(ctx, h, opts.logger(), renewing)
}

// draining returns the handler of a server that shuts down when ctx ends. From
// then on each reply asks the client to close its connection. Closing an idle one
// from this side could cross with a request, which the API server would not repeat.
func (h *Hooks) draining(ctx context.Context) http.Handler {
	readyz := h.Readyz()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if ctx.Err() != nil {
			w.Header().Set("Connection", "close")
		}
		if r.URL.Path == "/readyz" {
			readyz.ServeHTTP(w, r)
		} else {
			h.ServeHTTP(w, r)
		}
	})
}

// Readyz returns a handler for a readiness probe. It passes from when Serve has
// its certificate until its context ends.
//
// It should be the pod's only test of readiness. A pod that is not ready gets no
// reviews, so one that waited for an informer could wait for its own conversion.
func (h *Hooks) Readyz() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if h.ready.Load() == 0 {
			http.Error(w, "[-] webhooks: not serving", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "[+] webhooks: ok")
	})
}
