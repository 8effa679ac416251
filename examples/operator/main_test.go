package main

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/rest"
)

// asOperator, in the environment, makes the test binary the operator.
const asOperator = "SITE_OPERATOR_TEST_PROCESS"

func TestMain(m *testing.M) {
	if os.Getenv(asOperator) != "" {
		main()
	} else {
		m.Run()
	}
}

const monitorCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servicemonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: ServiceMonitor, plural: servicemonitors}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

// The steps share one real server and follow on from each other.
func TestTheOperatorConvergesUnderItsOwnRBAC(t *testing.T) {
	c, ctx := startCluster(t), t.Context()
	first := c.startReplica()
	for _, namespace := range teams {
		c.createSite(namespace, "shop")
		c.waitConverged(namespace, "shop", "shop:1")
	}
	first.waitFor("/readyz", "[+] servicemonitors.monitoring.coreos.com: optional, and not available")
	first.waitFor("/metrics", `controller_runtime_reconcile_total{controller="site",result="success"}`)

	t.Log("the API server restarts")
	require.NoError(t, c.Restart(ctx))
	c.setImage("team-a", "shop", "shop:2")
	require.NoError(t, c.cs.CoreV1().Services("team-b").Delete(ctx, "shop", rest.DeleteOptions{}))
	c.waitConverged("team-a", "shop", "shop:2")
	c.waitConverged("team-b", "shop", "shop:1")

	t.Log("the leader loses its lease, and can still reach everything else")
	first.waitFor("/metrics", leading(1))
	second := c.startReplica()
	second.waitFor("/readyz", "sites.web.example.com: ok")
	mend := first.hang("/leases")
	second.waitFor("/metrics", leading(1))
	assert.Contains(t, first.get("/metrics"), leading(0))
	writes := first.writes.Load()
	c.setImage("team-c", "shop", "shop:3")
	c.waitConverged("team-c", "shop", "shop:3")
	assert.Equal(t, writes, first.writes.Load(), "the former leader wrote")
	mend()

	t.Log("the new leader is killed between a Deployment and its Service")
	second.hang("/services/blog")
	c.createSite("team-a", "blog")
	c.eventually(func() bool { return second.hung.Load() > 0 })
	require.NoError(t, second.cmd.Process.Kill())
	c.waitConverged("team-a", "blog", "shop:1")
	first.waitFor("/metrics", leading(1))

	t.Log("the optional CRD arrives")
	c.apply(dynamic.Read(strings.NewReader(monitorCRD), "monitor CRD"))
	c.eventually(func() bool {
		monitors, err := c.cs.Dynamic().Resource(monitorResource).List(ctx, rest.ListOptions{})
		return err == nil && len(monitors.Items) == 4
	})

	t.Log("a Site is deleted")
	require.NoError(t, c.web.Sites("team-a").Delete(ctx, "blog", rest.DeleteOptions{}))
	c.eventually(func() bool {
		_, err := c.web.Sites("team-a").Get(ctx, "blog", rest.GetOptions{})
		return apierrors.IsNotFound(err)
	})
	entries, err := c.cs.CoreV1().ConfigMaps(name).Get(ctx, directory, rest.GetOptions{})
	require.NoError(t, err)
	assert.Len(t, entries.Data, 3)

	t.Log("the leader is told to stop")
	assert.HTTPSuccess(t, first.probes.ServeHTTP, http.MethodGet, "/healthz", nil)
	require.NoError(t, first.cmd.Process.Signal(syscall.SIGTERM))
	require.NoError(t, first.cmd.Wait())
	lease, err := c.cs.CoordinationV1().Leases(name).Get(ctx, name, rest.GetOptions{})
	require.NoError(t, err)
	assert.Empty(t, *lease.Spec.HolderIdentity)
	events, err := c.cs.CoreV1().Events("team-b").List(ctx, rest.ListOptions{FieldSelector: "reason=RollingOut"})
	require.NoError(t, err)
	assert.NotEmpty(t, events.Items)
}

func leading(value int) string {
	return fmt.Sprintf("leader_election_master_status{name=%q} %d", name, value)
}
