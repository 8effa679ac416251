package webhook_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/controller/webhook"
	"github.com/kubeskiff/skiff/rest"
)

// pipes is a listener without a socket, which testing/synctest can wait on.
type pipes struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newPipes() *pipes { return &pipes{conns: make(chan net.Conn), closed: make(chan struct{})} }

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *pipes) Close() error { p.once.Do(func() { close(p.closed) }); return nil }
func (*pipes) Addr() net.Addr { return &net.UnixAddr{Name: "pipe"} }

func (p *pipes) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case p.conns <- server:
		return client, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

// An installation is an operator's webhook configuration, on a server in memory.
// Its second webhook belongs to somebody else.
type installation struct {
	*testing.T
	server *fake.Server
	cs     *clientset.Clientset
}

func install(t *testing.T) installation {
	server := fake.NewServer(t)
	in := installation{t, server, server.Clientset()}
	in.applyManifest([]byte("\n"))
	return in
}

func (in installation) applyManifest(caBundle []byte) {
	entry := func(service string) registrationv1.ValidatingWebhook {
		return registrationv1.ValidatingWebhook{Name: service + ".example.com", ClientConfig: registrationv1.WebhookClientConfig{
			Service: &registrationv1.ServiceReference{Namespace: "db", Name: service}, CABundle: caBundle,
		}}
	}
	require.NoError(in, in.server.Add(&registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "hooks"}, Webhooks: []registrationv1.ValidatingWebhook{entry("hooks"), entry("other")},
	}))
}

func (in installation) options() webhook.Options {
	return webhook.Options{Listener: newPipes(), SelfSigned: &webhook.SelfSigned{
		Client: in.server.Clientset().REST(), Namespace: "db", Service: "hooks", Lifetime: time.Hour,
	}}
}

func (in installation) start() *replica {
	return startReplica(in.T, validating(func(context.Context) error { return nil }), in.options())
}

func (in installation) caBundle(webhook int) []byte {
	configuration, err := in.cs.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(in.Context(), "hooks", rest.GetOptions{})
	require.NoError(in, err)
	return configuration.Webhooks[webhook].ClientConfig.CABundle
}

// call does as an API server that has the given caBundle, and returns the serial number that it saw.
func (in installation) call(r *replica, caBundle []byte) string {
	in.Helper()
	transport := trusting(caBundle)
	transport.DialContext = r.listener.(*pipes).dial
	serial, err := review(transport, "hooks.db.svc")
	require.NoError(in, err)
	return serial
}

func TestRenewalsFailNoRequestOfAServerThatLags(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := install(t)
		replicas, serials := []*replica{in.start(), in.start()}, sets.New[string]()
		for range 200 {
			known := in.caBundle(0)
			time.Sleep(45 * time.Second)
			for _, r := range replicas {
				serials.Insert(in.call(r, known))
			}
		}
		require.Len(t, serials, 4, "one for every 40 minutes")
		require.LessOrEqual(t, strings.Count(string(in.caBundle(0)), "BEGIN"), 3, "expired ones go")
		require.Equal(t, "\n", string(in.caBundle(1)))
	})
}

func TestRenewalWaitsForACallerThatCannotBeUpdated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := install(t)
		r := in.start()
		first := in.call(r, in.caBundle(0))
		allow := in.server.Intercept(func(_ context.Context, r fake.Request) error {
			if r.Verb == "patch" {
				return apierrors.NewForbidden(corev1.Resource(r.Resource), r.Name, errors.New("no"))
			}
			return nil
		})
		time.Sleep(55 * time.Minute)
		require.Equal(t, first, in.call(r, in.caBundle(0)))
		allow()
		time.Sleep(3 * time.Minute)
		require.NotEqual(t, first, in.call(r, in.caBundle(0)))
	})
}

func TestWhatIsLostComesBackAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := install(t)
		r := in.start()
		synctest.Wait()
		first, foreign := in.call(r, in.caBundle(0)), issue(t).certPEM

		in.applyManifest(foreign)
		require.NoError(t, in.cs.CoreV1().Secrets("db").Delete(t.Context(), "hooks-tls", rest.DeleteOptions{}))
		time.Sleep(time.Second)
		require.Equal(t, first, in.call(r, in.caBundle(0)))
		require.Contains(t, string(in.caBundle(0)), string(foreign))
		require.Equal(t, first, in.call(in.start(), in.caBundle(0)))
	})
}

func TestAnothersSecretIsLeftAlone(t *testing.T) {
	for _, annotations := range []map[string]string{nil, {"kubeskiff.github.io/certificate-format": "2"}} {
		in := install(t)
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: "hooks-tls", Annotations: annotations}, Data: map[string][]byte{"tls.key": {1}}}
		require.NoError(t, in.server.Add(secret))
		require.ErrorContains(t, newHooks().Serve(t.Context(), in.options()), "db/hooks-tls")
		stored, err := in.cs.CoreV1().Secrets("db").Get(t.Context(), "hooks-tls", rest.GetOptions{})
		require.NoError(t, err)
		require.Equal(t, secret.Data, stored.Data)
	}
}

func TestAHostThatNoCertificateCanNameIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := install(t)
		for host, valid := range map[string]bool{
			"": false, "[::1]": false, "db.example.com:8443": false, "https://db.example.com": false, "bücher.example": false,
			"::1": true, "127.0.0.1": true, "DB_1.example.com": true,
		} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			opts := in.options()
			opts.Logger, opts.SelfSigned.Hosts = slog.New(slog.DiscardHandler), []string{host}
			err := validating(nil).Serve(ctx, opts)
			cancel()
			require.Equal(t, valid, err == nil, "%q: %v", host, err)
		}
	})
}

// The file is a Secret in the middle of a renewal, at the time when a bubble starts.
func TestASecretInFormat1IsTakenUp(t *testing.T) {
	manifest, err := os.ReadFile("testdata/secret-format-1.yaml")
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		in := install(t)
		require.NoError(t, in.server.AddYAML(strings.NewReader(string(manifest))))
		r := in.start()
		require.Equal(t, "1", in.call(r, in.caBundle(0)))
		time.Sleep(2 * time.Minute)
		require.Equal(t, "2", in.call(r, in.caBundle(0)))
	})
}

func TestAReplicaThatIsGoingStillAnswersAndSendsClientsAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := install(t)
		r := in.start()
		transport := trusting(in.caBundle(0))
		transport.DialContext = r.listener.(*pipes).dial
		r.cancel()
		time.Sleep(2 * time.Second)
		require.False(t, r.ready())
		response, err := (&http.Client{Transport: transport}).Post("https://hooks.db.svc"+validatePath, "application/json", strings.NewReader(creation))
		require.NoError(t, err)
		response.Body.Close()
		require.Equal(t, http.StatusOK, response.StatusCode)
		require.True(t, response.Close)
		require.NoError(t, r.wait())
	})
}
