package controller_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/internal/testing/faultproxy"
)

func TestProbesFollowAnInformerThroughItsLife(t *testing.T) {
	proxy, cfg := faultproxy.Route(t, clustertest.Config(t))
	w := worldOn(t, cfg, clustertest.Namespace(t))
	ctx, stop := context.WithCancel(t.Context())
	proxy.Stall()
	inf := informers.Start(ctx, w.owners, informers.Options{})
	expect := func(health, readiness int, line string) {
		t.Helper()
		assert.EventuallyWithT(t, func(t *assert.CollectT) {
			healthy, ready, request := httptest.NewRecorder(), httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
			controller.Healthz(inf).ServeHTTP(healthy, request)
			controller.Readyz(inf).ServeHTTP(ready, request)
			assert.Equal(t, fmt.Sprintln(health, readiness, line), fmt.Sprint(healthy.Code, ready.Code, " ", ready.Body))
		}, patience, 10*time.Millisecond)
	}
	expect(200, 503, "[-] configmaps: not synced")
	proxy.Resume()
	expect(200, 200, "[+] configmaps: ok")
	proxy.Refuse(true)
	proxy.Cut()
	expect(200, 503, "[-] configmaps: out of touch with the server")
	proxy.Refuse(false)
	expect(200, 200, "[+] configmaps: ok")
	stop()
	expect(503, 503, "[-] configmaps: stopped")
}
