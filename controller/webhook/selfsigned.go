package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"regexp"
	"sync"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/kubeskiff/skiff/controller/webhook/internal/selfsigned"
	"github.com/kubeskiff/skiff/rest"
)

// SelfSigned makes [Hooks.Serve] look after its own certificate. Replicas share
// it through a Secret, and keep it in the caBundle of each webhook that calls
// them: in the named configurations, and in the CRD of each converted kind.
// A new certificate is served only once all of those trust it.
type SelfSigned struct {
	// Client and Namespace are required. The Service and the Secret are in Namespace.
	Client    *rest.Client
	Namespace string
	// Service is the name of the Service through which the API server calls.
	Service string
	// Hosts are the names or addresses in webhooks that have a URL instead.
	Hosts []string

	// Secret is the name of the Secret. The default is Service + "-tls".
	Secret string
	// Configurations names the MutatingWebhookConfigurations and the
	// ValidatingWebhookConfigurations. The default is one of each, named as
	// the Service is. They need not exist yet.
	Configurations []string

	// Lifetime is how long a certificate is valid. It is renewed when a third is
	// left. The default is a year.
	Lifetime time.Duration
}

// hostName matches the names that a certificate can be valid for. With another, each
// new certificate would seem to need replacing.
var hostName = regexp.MustCompile(`^\w[\w.-]*$`)

// start returns once there is a certificate, and renews it until ctx ends.
func (s *SelfSigned) start(ctx context.Context, h *Hooks, log *slog.Logger, renewing *sync.WaitGroup) (getCertificate, error) {
	switch {
	case s.Client == nil || s.Namespace == "":
		return nil, errors.New("SelfSigned needs a Client and a Namespace")
	case s.Service == "" && (len(s.Hosts) == 0 || s.Secret == ""):
		return nil, errors.New("SelfSigned needs a Service, or else Hosts and a Secret")
	case s.Lifetime < 0:
		return nil, errors.New("SelfSigned has a negative Lifetime")
	}
	for _, host := range s.Hosts {
		if net.ParseIP(host) == nil && !hostName.MatchString(host) {
			return nil, fmt.Errorf("SelfSigned.Hosts has %q, which is not a DNS name or an IP address; leave out any scheme, port or brackets", host)
		}
	}
	config := selfsigned.Config{
		Client: s.Client, Log: log, Namespace: s.Namespace, Service: s.Service, Hosts: s.Hosts,
		Secret: cmp.Or(s.Secret, s.Service+"-tls"), Lifetime: cmp.Or(s.Lifetime, 365*24*time.Hour),
	}
	names := s.Configurations
	if len(names) == 0 && s.Service != "" {
		names = []string{s.Service}
	}
	mutating, validating := h.Webhooks(registrationv1.WebhookClientConfig{})
	for _, name := range names {
		if len(mutating) > 0 {
			config.Callers = append(config.Callers, selfsigned.Caller{Resource: selfsigned.Mutating, Name: name})
		}
		if len(validating) > 0 {
			config.Callers = append(config.Callers, selfsigned.Caller{Resource: selfsigned.Validating, Name: name})
		}
	}
	for _, resource := range h.Converted() {
		config.Callers = append(config.Callers, selfsigned.Caller{Resource: selfsigned.Definitions, Name: resource.String()})
	}

	keeper := selfsigned.New(config)
	if err := keeper.Start(ctx); err != nil {
		return nil, err
	}
	renewing.Go(func() { keeper.Run(ctx) })
	return keeper.Certificate, nil
}
