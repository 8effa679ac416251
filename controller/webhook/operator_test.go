package webhook_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/controller/webhook"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

// A service stands in for kube-proxy: it passes connections to the ready replicas in turn.
type service struct {
	listener net.Listener
	mu       sync.Mutex
	replicas []*replica
}

func (s *service) add(r *replica) *replica {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replicas = append(s.replicas, r)
	return r
}

func (s *service) run() {
	for turn := 0; ; turn++ {
		client, err := s.listener.Accept()
		if err != nil {
			return
		}
		s.mu.Lock()
		ready := slices.DeleteFunc(slices.Clone(s.replicas), func(r *replica) bool { return !r.ready() })
		s.mu.Unlock()
		go func() {
			defer client.Close()
			if len(ready) == 0 {
				return
			}
			if server, err := net.Dial("tcp", ready[turn%len(ready)].listener.Addr().String()); err == nil {
				go func() { _, _ = io.Copy(server, client); server.Close() }()
				_, _ = io.Copy(client, server)
			}
		}()
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

// upgrade stores a database in the old version, and then installs a release that
// stores v1 and has webhooks behind a Service. No caBundle is set.
func upgrade(t *testing.T, cfg *rest.Config, port int32) {
	ctx, cs := t.Context(), clientset.New(clustertest.ClientFor(t, cfg))
	must := func(_ any, err error) { t.Helper(); require.NoError(t, err) }
	named := metav1.ObjectMeta{Name: "db-operator"}
	must(cs.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "db"}}, rest.CreateOptions{}))
	clustertest.InstallCRD(t, cfg, strings.NewReplacer("storage: true", "storage: false", "storage: false", "storage: true").Replace(databaseCRD(t)))
	must(typed.For[*OldDatabase](cs.REST(), oldDatabases).Namespace("db").Create(ctx,
		&OldDatabase{ObjectMeta: metav1.ObjectMeta{Name: "old"}, Spec: OldDatabaseSpec{Size: 5}}, rest.CreateOptions{}))

	rbac, err := os.ReadFile("testdata/rbac.yaml")
	require.NoError(t, err)
	collections := []string{"namespaces/db/roles", "clusterroles", "namespaces/db/rolebindings", "clusterrolebindings"}
	for i, document := range strings.Split(string(rbac), "---") {
		body, err := yaml.YAMLToJSON([]byte(document))
		require.NoError(t, err)
		must(cs.REST().Read(ctx, rest.Request{
			Method: http.MethodPost, Path: "/apis/rbac.authorization.k8s.io/v1/" + collections[i], Body: body, Header: http.Header{"Content-Type": {"application/json"}},
		}))
	}
	must(cs.CoreV1().Services("db").Create(ctx,
		&corev1.Service{ObjectMeta: named, Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"}}, rest.CreateOptions{}))
	mutating, validating := newHooks().Webhooks(registrationv1.WebhookClientConfig{Service: &registrationv1.ServiceReference{Namespace: "db", Name: "db-operator", Port: &port}})
	must(cs.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(ctx, &registrationv1.MutatingWebhookConfiguration{ObjectMeta: named, Webhooks: mutating}, rest.CreateOptions{}))
	must(cs.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(ctx, &registrationv1.ValidatingWebhookConfiguration{ObjectMeta: named, Webhooks: validating}, rest.CreateOptions{}))
	must(cs.ApiextensionsV1().CustomResourceDefinitions().Patch(ctx, "databases.db.example.com", types.JSONPatchType, fmt.Appendf(nil, `[
		{"op": "add", "path": "/spec/versions/0/storage", "value": true}, {"op": "add", "path": "/spec/versions/1/storage", "value": false},
		{"op": "add", "path": "/spec/conversion", "value": {"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"],
			"clientConfig": {"service": {"namespace": "db", "name": "db-operator", "path": "/convert", "port": %d}}}}}]`, port), rest.PatchOptions{}))
}

func TestAnOperatorStartsColdAndRenewsUnderLoad(t *testing.T) {
	ctx, cluster, front := t.Context(), clustertest.Launch(t, testcluster.Options{}), &service{listener: listen(t)}
	go front.run()
	upgrade(t, cluster.Config(), int32(front.listener.Addr().(*net.TCPAddr).Port))
	admin := clientset.New(clustertest.ClientFor(t, cluster.Config()))
	stored := typed.For[*Database](admin.REST(), databases).Namespace("db")
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		brief, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		_, err := stored.Get(brief, "old", rest.GetOptions{})
		require.ErrorContains(c, err, "conversion webhook")
	}, patience, 50*time.Millisecond, "nothing can be read without the webhook")

	cfg, err := cluster.User("db-operator")
	require.NoError(t, err)
	operator := clientset.New(clustertest.ClientFor(t, cfg))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := operator.CoreV1().Secrets("db").Get(ctx, "db-operator-tls", rest.GetOptions{})
		require.True(c, apierrors.IsNotFound(err), "%v", err)
		_, err = operator.ApiextensionsV1().CustomResourceDefinitions().Get(ctx, "databases.db.example.com", rest.GetOptions{})
		require.NoError(c, err)
	}, patience, 50*time.Millisecond, "the roles are in effect")
	cfg.Logger = slog.New(slog.NewTextHandler(writerFunc(func(line []byte) (int, error) {
		assert.NotContains(t, string(line), "forbidden")
		return len(line), nil
	}), nil))
	client := clustertest.ClientFor(t, cfg)
	var renewed atomic.Int64 // handshakes with a renewed certificate
	start := func(settings webhook.SelfSigned) *replica {
		settings.Client, settings.Namespace, settings.Service = client, "db", "db-operator"
		return front.add(startReplica(t, newHooks(), webhook.Options{SelfSigned: &settings, Logger: cfg.Logger, ConfigureTLS: func(config *tls.Config) {
			get := config.GetCertificate
			config.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
				certificate, err := get(hello)
				if len(certificate.Leaf.DNSNames) > 1 {
					renewed.Add(1)
				}
				return certificate, err
			}
		}}))
	}

	informer := informers.Start(ctx, typed.For[*Database](client, databases), informers.Options{})
	first, second := start(webhook.SelfSigned{}), start(webhook.SelfSigned{})
	lister, err := informer.Lister(ctx)
	require.NoError(t, err)
	db, err := lister.Namespace("db").Get("old")
	require.NoError(t, err)
	require.EqualValues(t, 5, db.Spec.Replicas)

	// This write is converted, defaulted and validated.
	write := func(n int64) error {
		db := &OldDatabase{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("db-", n)}}
		db, err := typed.For[*OldDatabase](admin.REST(), oldDatabases).Namespace("db").Create(ctx, db, rest.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && db.Spec.Engine != "postgres" {
			return fmt.Errorf("%s has no default", db.Name)
		}
		return err
	}
	require.EventuallyWithT(t, func(c *assert.CollectT) { require.NoError(c, write(0)) }, patience, 50*time.Millisecond)
	await, stop := underLoad(t, write)
	defer stop()

	// A further host calls for a new certificate at once. Replacing the replicas
	// then makes the API server open connections, and so meet it.
	longer := webhook.SelfSigned{Hosts: []string{"db.example.com"}, Lifetime: time.Minute}
	third := start(longer)
	first.cancel()
	require.NoError(t, first.wait())
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		secret, err := admin.CoreV1().Secrets("db").Get(ctx, "db-operator-tls", rest.GetOptions{})
		require.NoError(c, err)
		require.NotContains(c, secret.Data, "next.crt")
	}, patience, 100*time.Millisecond)
	start(longer)
	second.cancel()
	third.cancel()
	require.NoError(t, errors.Join(second.wait(), third.wait()))
	await(40)
	require.Positive(t, renewed.Load())
}
