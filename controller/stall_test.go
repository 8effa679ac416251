package controller_test

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/faultproxy"
	"github.com/kubeskiff/skiff/internal/testing/logtest"
	"github.com/kubeskiff/skiff/rest"
)

// outage is a transport on which the reads of some paths can go wrong, while
// writes go on working.
type outage struct {
	path string
	lag  faultproxy.WatchLag
	next http.RoundTripper

	mu      sync.Mutex
	code    int
	over    chan struct{} // nil unless there is an outage
	watches []context.CancelFunc
}

const hangs = 0

func (o *outage) begin(code int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.code, o.over = code, make(chan struct{})
	if code == hangs {
		o.lag.Hold()
		return
	}
	for _, cancel := range o.watches {
		cancel()
	}
}

func (o *outage) end() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.lag.Release()
	close(o.over)
	o.over = nil
}

func (o *outage) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet || !strings.Contains(req.URL.Path, o.path) {
		return o.next.RoundTrip(req)
	}
	ctx, cancel := context.WithCancel(req.Context())
	o.mu.Lock()
	o.watches = append(o.watches, cancel)
	code, over := o.code, o.over
	o.mu.Unlock()
	switch {
	case over == nil:
	case code == hangs:
		select {
		case <-over:
		case <-ctx.Done():
		}
	case code == http.StatusNotFound: // in the server's own words, which a gateway's are not
		return &http.Response{StatusCode: code, Body: io.NopCloser(strings.NewReader("404 page not found\n")), Request: req}, nil
	default:
		return &http.Response{StatusCode: code, Body: io.NopCloser(strings.NewReader("broken")), Request: req}, nil
	}
	return o.lag.Wrap(o.next).RoundTrip(req.WithContext(ctx))
}

// stage is a world on the fake server, in virtual time, whose Secrets can be broken.
type stage struct {
	*world
	secrets *outage
	log     logtest.Buffer
	calls   chan string
	meter   meter
}

func onStage(t *testing.T, test func(*testing.T, *stage)) {
	synctest.Test(t, func(t *testing.T) {
		s := &stage{secrets: &outage{path: "/secrets"}, calls: make(chan string, 1000), meter: newMeter()}
		cfg := fake.NewServer(t).Config()
		cfg.Logger, cfg.WrapTransport = s.log.Logger(), func(next http.RoundTripper) http.RoundTripper {
			s.secrets.next = next
			return s.secrets
		}
		s.world = worldOn(t, cfg, "default")
		test(t, s)
	})
}

// controller returns one with a single worker, which notes each reconcile and then calls also.
func (s *stage) controller(also func(context.Context, *corev1.ConfigMap) error) *controller.Controller {
	return controller.New(s.ownerInformer(), func(ctx context.Context, owner *corev1.ConfigMap) (controller.Result, error) {
		s.calls <- owner.Name
		if also == nil {
			return controller.Result{}, nil
		}
		return controller.Result{}, also(ctx, owner)
	}, controller.Options{Metrics: s.meter})
}

// reconciled returns the objects that have been since the last call, after a time.
func (s *stage) reconciled(after time.Duration) (names []string) {
	time.Sleep(after)
	for synctest.Wait(); len(s.calls) > 0; {
		names = append(names, <-s.calls)
	}
	return names
}

func TestABrokenAPIHoldsBackOnlyTheObjectsThatItsMissingWritesConcern(t *testing.T) {
	for name, code := range map[string]int{"hung": hangs, "failing": http.StatusInternalServerError, "forbidden": http.StatusForbidden} {
		t.Run(name, func(t *testing.T) {
			onStage(t, func(t *testing.T, s *stage) {
				concerned := []string{"writer", "owner", "mapped", "former-owner", "formerly-mapped"}
				owners := map[string]*corev1.ConfigMap{}
				for _, name := range append(concerned, "unrelated") {
					owners[name] = s.owner(name)
				}
				secret := func(name, owner, mapped string) *corev1.Secret {
					secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"for": mapped}}}
					require.NoError(t, controller.SetOwner(secret, owners[owner]))
					return secret
				}
				_, err := s.children.Create(t.Context(), secret("old", "former-owner", "formerly-mapped"), rest.CreateOptions{})
				require.NoError(t, err)

				var write atomic.Bool
				c := s.controller(func(ctx context.Context, _ *corev1.ConfigMap) error {
					if !write.Swap(false) {
						return nil
					}
					_, err := s.children.Create(ctx, secret("new", "owner", "mapped"), rest.CreateOptions{})
					assert.NoError(t, err)
					return s.children.Delete(ctx, "old", rest.DeleteOptions{})
				})
				secrets := informers.Start(t.Context(), s.children, informers.Options{Name: "children"})
				c.Watch(controller.Map(secrets, func(secret *corev1.Secret) []types.NamespacedName {
					return []types.NamespacedName{s.key(secret.Labels["for"])}
				}))
				run(t, c)
				require.Len(t, s.reconciled(time.Second), 6)

				s.secrets.begin(code)
				write.Store(true)
				s.touch("writer")
				require.Equal(t, []string{"writer"}, s.reconciled(0))
				for _, name := range append(concerned, "unrelated") {
					s.touch(name)
				}
				require.Equal(t, []string{"unrelated"}, s.reconciled(7*time.Second))
				require.Empty(t, s.reconciled(time.Minute))
				s.touch("unrelated")
				require.Equal(t, []string{"unrelated"}, s.reconciled(0), "with no further wait")

				queue := receive(t, s.meter.queue)
				assert.Equal(t, len(concerned), queue().Held)
				assert.True(t, secrets.Status().Stalled)
				assert.Contains(t, s.log.String(), `msg="reconcile is held back" controller=configmap namespace=default name=writer `+
					`error="wait for the cache of children to show this client's create \"default/new\"`)

				receiveN(t, s.meter.reports, len(s.meter.reports))
				s.secrets.end()
				assert.Subset(t, s.reconciled(6*time.Second), concerned)
				assert.Greater(t, receive(t, s.meter.reports).CacheWait, time.Minute)
				assert.Zero(t, queue().Held)
			})
		})
	}
}

func TestAnObjectThatWasWrittenWaitsForItsOwnStalledInformer(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		s.secrets.path = "/configmaps"
		s.owner("written")
		s.owner("other")
		c := s.controller(nil)
		run(t, c)
		s.reconciled(time.Second)

		s.secrets.begin(hangs)
		_, err := s.owners.Patch(t.Context(), "written", types.MergePatchType, []byte(`{"data":{"a":"b"}}`), rest.PatchOptions{})
		require.NoError(t, err)
		c.Enqueue(s.key("written"))
		c.Enqueue(s.key("other"))
		assert.Equal(t, []string{"other"}, s.reconciled(7*time.Second))
		s.secrets.end()
		assert.Contains(t, s.reconciled(time.Second), "written")
	})
}

func TestListerInAReconcileFailsOnAStalledInformerAndTheObjectReturnsWithIt(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		secrets := informers.Start(t.Context(), s.children, informers.Options{})
		var last atomic.Pointer[error]
		run(t, s.controller(func(ctx context.Context, _ *corev1.ConfigMap) error {
			_, err := secrets.Lister(ctx)
			last.Store(&err)
			return err
		}))
		s.reconciled(time.Second)

		s.secrets.begin(hangs)
		_, err := s.children.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "new"}}, rest.CreateOptions{})
		require.NoError(t, err)
		s.owner("reader")
		s.reconciled(time.Hour)
		require.ErrorContains(t, *last.Load(), `show this client's create "default/new"`)

		for len(s.reconciled(time.Second)) == 0 { // until the next retry is minutes away
			continue
		}
		s.secrets.end()
		assert.Equal(t, []string{"reader"}, s.reconciled(time.Second))
		assert.NoError(t, *last.Load())
	})
}

func TestAWatchThatIsSlowButAdvancesFailsNoReconcile(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		secrets := informers.Start(t.Context(), s.children, informers.Options{})
		owner, other := s.owner("a"), worldOn(t, &rest.Config{Host: s.client.URL("", nil).String(), Transport: s.secrets.next}, "default")
		s.secrets.lag.Delay(8 * time.Second)
		go func() {
			for range 60 {
				_, _ = other.children.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{GenerateName: "other-"}}, rest.CreateOptions{})
				time.Sleep(time.Second)
			}
		}()
		time.Sleep(20 * time.Second)
		run(t, s.controller(func(ctx context.Context, _ *corev1.ConfigMap) error {
			_, err := s.createChild(ctx, owner)
			assert.NoError(t, err)
			_, err = secrets.Lister(ctx)
			return err
		}))
		report := receive(t, s.meter.reports)
		assert.Equal(t, controller.Succeeded, report.Outcome)
		assert.Equal(t, 8*time.Second, report.Took)
		time.Sleep(time.Minute)
	})
}

func TestRunGoesOnWithoutAWarmInformerWhoseAPIIsDown(t *testing.T) {
	for _, code := range []int{hangs, http.StatusInternalServerError} {
		onStage(t, func(t *testing.T, s *stage) {
			s.owner("a")
			c, secrets := s.controller(nil), informers.Start(t.Context(), s.children, informers.Options{})
			c.Owns(secrets)
			time.Sleep(time.Minute)
			s.secrets.begin(code)
			run(t, c)
			assert.Equal(t, []string{"a"}, s.reconciled(7*time.Second))
			assert.Contains(t, s.log.String(), "controller starts while an informer is behind")
		})
	}
}

func TestRunGoesOnWithoutAnInformerWhoseFirstListDoesNotCome(t *testing.T) {
	for _, code := range []int{hangs, http.StatusInternalServerError} {
		onStage(t, func(t *testing.T, s *stage) {
			s.owner("reader")
			s.owner("unrelated")
			s.secrets.begin(code)
			secrets, read := informers.Start(t.Context(), s.children, informers.Options{}), make(chan struct{}, 10)
			c := s.controller(func(ctx context.Context, owner *corev1.ConfigMap) error {
				if owner.Name == "unrelated" {
					return nil
				}
				_, err := secrets.Lister(ctx)
				if err == nil {
					read <- struct{}{}
				}
				return controller.Terminal(err)
			})
			c.Owns(secrets)
			run(t, c)
			assert.Empty(t, s.reconciled(4*time.Second))
			assert.ElementsMatch(t, []string{"reader", "unrelated"}, s.reconciled(2*time.Second))
			assert.Empty(t, read)
			assert.Contains(t, s.log.String(), "controller starts while an informer is behind")
			s.secrets.end()
			receive(t, read)
		})
	}
}

func TestRunWaitsForAWarmInformerThatLagsHoweverFar(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		c, secrets := s.controller(nil), informers.Start(t.Context(), s.children, informers.Options{})
		c.Owns(secrets)
		time.Sleep(time.Minute)
		s.secrets.lag.Delay(12 * time.Second)
		leader := worldOn(t, &rest.Config{Host: s.client.URL("", nil).String(), Transport: s.secrets.next}, "default")
		_, err := leader.createChild(t.Context(), leader.owner("a"))
		require.NoError(t, err)
		run(t, c)
		receive(t, s.calls)
		assert.Equal(t, 1, secrets.Status().Objects)
	})
}

func TestAnOptionalInformerHoldsUpTheStartOnlyUntilItsFirstAnswer(t *testing.T) {
	for outage, want := range map[time.Duration]string{300 * time.Millisecond: "synced", time.Minute: "absent synced"} {
		onStage(t, func(t *testing.T, s *stage) {
			s.owner("a")
			s.secrets.begin(hangs)
			time.AfterFunc(outage, s.secrets.end)
			secrets := informers.Start(t.Context(), s.children, informers.Options{Optional: true})
			states := make(chan string, 10)
			c := s.controller(func(context.Context, *corev1.ConfigMap) error {
				states <- map[bool]string{true: "absent", false: "synced"}[secrets.Status().Absent]
				return nil
			})
			c.Owns(secrets)
			run(t, c)
			require.Len(t, s.reconciled(6*time.Second), 1)
			s.reconciled(2 * time.Minute)
			assert.Equal(t, want, strings.Join(receiveN(t, states, len(states)), " "))

			s.secrets.begin(http.StatusInternalServerError)
			s.reconciled(time.Second)
			assert.HTTPSuccess(t, controller.Readyz(secrets).ServeHTTP, http.MethodGet, "/", nil)
		})
	}
}

func TestAnObjectIsNotHeldForAnOptionalResourceThatHasBeenRemoved(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		owner, c := s.owner("a"), s.controller(nil)
		c.Owns(informers.Start(t.Context(), s.children, informers.Options{Optional: true}))
		run(t, c)
		s.reconciled(time.Second)

		s.secrets.begin(http.StatusInternalServerError)
		_, err := s.createChild(t.Context(), owner)
		require.NoError(t, err)
		s.touch("a")
		require.Empty(t, s.reconciled(time.Minute))
		s.secrets.begin(http.StatusNotFound)
		assert.Equal(t, []string{"a"}, s.reconciled(10*time.Second))
		assert.Zero(t, receive(t, s.meter.queue)().Held)
	})
}

func TestObjectsWaitForTheNamespaceOfTheirChildren(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		s.secrets.path = "/kube-system/secrets"
		s.secrets.begin(http.StatusForbidden)
		s.owner("served")
		s.owners = s.owners.Namespace("kube-system")
		s.owner("forbidden")
		s.owners = s.owners.Namespace("")
		c := s.controller(nil)
		c.Owns(informers.Start(t.Context(), s.children.Namespace(""), informers.Options{Namespaces: []string{"default", "kube-system"}, Partial: true}))
		run(t, c)
		assert.Equal(t, []string{"served"}, s.reconciled(time.Minute))
		s.secrets.end()
		assert.Contains(t, s.reconciled(6*time.Second), "forbidden")
	})
}

func TestAFailureIsLoggedToTheClientsLoggerWithTheReconcilesContext(t *testing.T) {
	type traceKey struct{}
	synctest.Test(t, func(t *testing.T) {
		cfg, traces := fake.NewServer(t).Config(), make(chan any, 10)
		cfg.Logger = slog.New(contextHandler{slog.DiscardHandler, func(ctx context.Context) { traces <- ctx.Value(traceKey{}) }})
		w := worldOn(t, cfg, "default")
		w.owner("a")
		c := controller.New(w.ownerInformer(), func(context.Context, *corev1.ConfigMap) (controller.Result, error) {
			return controller.Result{}, controller.Terminal(assert.AnError)
		}, controller.Options{})
		go c.Run(context.WithValue(t.Context(), traceKey{}, "trace")) //nolint:errcheck // it ends with the test
		assert.Equal(t, "trace", receive(t, traces))
	})
}

// contextHandler passes on the context of each error that is logged.
type contextHandler struct {
	slog.Handler
	see func(context.Context)
}

func (h contextHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level == slog.LevelError
}
func (h contextHandler) WithAttrs([]slog.Attr) slog.Handler { return h }

func (h contextHandler) Handle(ctx context.Context, _ slog.Record) error {
	h.see(ctx)
	return nil
}
