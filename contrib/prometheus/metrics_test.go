package prometheus_test

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/fake"
	skiffprom "github.com/kubeskiff/skiff/contrib/prometheus"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
)

func scrape(m *skiffprom.Metrics) []string {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(m)
	return strings.Split(assert.HTTPBody(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP, http.MethodGet, "/", nil), "\n")
}

func TestAControllerShowsUnderTheEstablishedNames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, cfg := skiffprom.New(), fake.NewServer(t).Config()
		m.Instrument(cfg)
		cs, err := clientset.NewForConfig(cfg)
		require.NoError(t, err)
		defer cs.Close()
		maps := cs.CoreV1().ConfigMaps("default")
		for _, name := range []string{"fine", "later", "wrong", "panics", "slow"} {
			_, err := maps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, rest.CreateOptions{})
			require.NoError(t, err)
		}
		inf := informers.Start(t.Context(), maps, informers.Options{})
		m.Informer("maps", inf)
		c := controller.New(inf, func(ctx context.Context, c *corev1.ConfigMap) (result controller.Result, err error) {
			switch c.Name {
			case "later":
				result.RequeueAfter = time.Hour
			case "wrong":
				err = controller.Terminal(assert.AnError)
			case "panics":
				panic("oops")
			case "slow":
				<-ctx.Done()
				err = ctx.Err()
			}
			return result, err
		}, controller.Options{Metrics: m, Workers: 2, Timeout: 5 * time.Second, Backoff: controller.Backoff{First: time.Hour}})

		ctx, stop := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- m.Leading("lock", c.Run)(ctx) }()
		time.Sleep(3 * time.Second)
		server, err := url.Parse(cfg.Host)
		require.NoError(t, err)
		assert.Subset(t, scrape(m), []string{
			`rest_client_requests_total{code="201",host="` + server.Host + `",method="POST"} 5`,
			`skiff_informer_objects{name="maps"} 5`,
			`skiff_informer_up{name="maps"} 1`,
			`skiff_informer_pending_writes{name="maps"} 0`,
			`skiff_controller_cache_wait_seconds_count{controller="configmap"} 4`,
			`leader_election_master_status{name="lock"} 1`,
			`controller_runtime_active_workers{controller="configmap"} 1`,
			`controller_runtime_max_concurrent_reconciles{controller="configmap"} 2`,
			`controller_runtime_reconcile_timeouts_total{controller="configmap"} 0`,
			`workqueue_adds_total{controller="configmap",name="configmap"} 5`,
			`workqueue_retries_total{controller="configmap",name="configmap"} 1`,
			`workqueue_longest_running_processor_seconds{controller="configmap",name="configmap"} 3`,
		})

		stop()
		require.NoError(t, <-done)
		assert.Subset(t, scrape(m), []string{
			`leader_election_master_status{name="lock"} 0`,
			`controller_runtime_reconcile_total{controller="configmap",result="success"} 1`,
			`controller_runtime_reconcile_total{controller="configmap",result="requeue_after"} 1`,
			`controller_runtime_reconcile_total{controller="configmap",result="error"} 3`,
			`controller_runtime_reconcile_errors_total{controller="configmap"} 3`,
			`controller_runtime_terminal_reconcile_errors_total{controller="configmap"} 1`,
			`controller_runtime_reconcile_panics_total{controller="configmap"} 1`,
			`controller_runtime_reconcile_timeouts_total{controller="configmap"} 1`,
			`controller_runtime_reconcile_time_seconds_sum{controller="configmap"} 5`,
		})
	})
}

func TestControllersOfOneNameAreAddedUp(t *testing.T) {
	m := skiffprom.New()
	queue := func() controller.QueueStatus { return controller.QueueStatus{Waiting: 2} }
	m.Running("pod", 1, queue)
	stopped := m.Running("pod", 1, queue)
	assert.Contains(t, scrape(m), `workqueue_depth{controller="pod",name="pod"} 4`)
	stopped()
	assert.Contains(t, scrape(m), `workqueue_depth{controller="pod",name="pod"} 2`)
}

func TestInstrumentKeepsAnObserverAndShowsOnlyTheHost(t *testing.T) {
	m, observed := skiffprom.New(), 0
	for _, host := range []string{"https://me:secret@cluster.example:6443/prefix", "cluster.example:6443"} {
		cfg := &rest.Config{Host: host, Observe: func(context.Context, rest.Attempt) { observed++ }}
		m.Instrument(cfg)
		cfg.Observe(t.Context(), rest.Attempt{Method: http.MethodGet, Number: 2, Err: assert.AnError})
	}
	assert.Equal(t, 2, observed)
	assert.Contains(t, scrape(m), `rest_client_request_retries_total{code="<error>",host="cluster.example:6443",verb="GET"} 2`)
}
