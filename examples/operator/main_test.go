package main

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	alpha "github.com/kubeskiff/skiff/examples/operator/api/web/v1alpha1"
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

// The steps share one real cluster and follow on from each other.
func TestTheOperatorConvergesUnderItsOwnRBAC(t *testing.T) {
	c, ctx := startCluster(t), t.Context()
	idle, err := strconv.Atoi(cmp.Or(os.Getenv("SKIFF_TEST_SITES"), "5"))
	require.NoError(t, err)

	t.Log("it starts from cold, with Sites that are stored in the old version")
	c.installOldRelease()
	oldSites := alpha.New(c.cs.REST())
	createOld := func(namespace, name string, size int32) {
		site := &alpha.Site{Spec: alpha.SiteSpec{Image: "shop:1", Size: &size, Secret: "env"}}
		site.Name = name
		c.succeeds(func() error { _, err := oldSites.Sites(namespace).Create(ctx, site, rest.CreateOptions{}); return err })
	}
	for _, team := range []string{"team-a", "team-b", "idle"} {
		c.createTeam(team)
	}
	createOld("team-a", "shop", 2)
	createOld("team-b", "shop", 1)
	for i := range idle {
		createOld("idle", fmt.Sprint("site-", i), 0)
	}
	c.install()
	first := c.startReplica()
	for i := range idle {
		c.waitConverged("idle", fmt.Sprint("site-", i), "shop:1")
	}
	c.waitConverged("team-a", "shop", "shop:1")
	c.waitConverged("team-b", "shop", "shop:1")

	t.Log("its hooks default and validate, in the old version too")
	bare := []byte(`{"apiVersion": "web.example.com/v1alpha1", "kind": "Site", "metadata": {"name": "bare"}, "spec": {"image": "shop:1"}}`)
	dryRun := rest.PatchOptions{FieldManager: "test", DryRun: []string{"All"}}
	defaulted, err := oldSites.Sites("team-a").Patch(ctx, "bare", types.ApplyPatchType, bare, dryRun)
	require.NoError(t, err)
	assert.Equal(t, "bare", defaulted.Spec.Secret)
	_, err = oldSites.Sites("team-a").Patch(ctx, "shop", types.MergePatchType, []byte(`{"spec": {"image": "shop:latest"}}`), dryRun)
	assert.ErrorContains(t, err, "must name a fixed version")

	t.Log("the leader loses its Lease, and its successor finds nothing to write")
	second := c.startReplica()
	mend := first.hang("/leases")
	second.waitFor("/metrics", leading(1))
	assert.Contains(t, first.get("/metrics"), leading(0))
	for i := range idle {
		second.waitFor(fmt.Sprint("/explain?namespace=idle&name=site-", i), `"succeeded"`)
	}
	second.waitFor("/explain?namespace=team-a&name=shop", `"unchanged"`)
	second.waitFor("/explain?namespace=team-b&name=shop", `"unchanged"`)
	assert.Zero(t, second.writes.Load())
	formerWrites := first.writes.Load()

	t.Log("it repairs drift, and prunes the budget of a Site that shrinks")
	deployments := c.cs.AppsV1().Deployments("team-a")
	_, err = deployments.Patch(ctx, "shop", types.JSONPatchType,
		[]byte(`[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "other"}]`), rest.PatchOptions{})
	require.NoError(t, err)
	_, err = c.cs.AppsV1().Deployments("team-b").Patch(ctx, "shop", types.MergePatchType, []byte(`{"spec": {"replicas": 3}}`), rest.PatchOptions{}, "scale")
	require.NoError(t, err)
	_, err = c.cs.CoreV1().ConfigMaps(name).Patch(ctx, "shop.team-a", types.MergePatchType, []byte(`{"data": {"url": null}}`), rest.PatchOptions{})
	require.NoError(t, err)
	require.NoError(t, c.cs.CoreV1().Services("team-b").Delete(ctx, "shop", rest.DeleteOptions{}))
	c.waitConverged("team-a", "shop", "shop:1")
	c.waitConverged("team-b", "shop", "shop:1")
	c.patchSite("team-a", "shop", `{"replicas": 1, "image": "shop:2"}`)
	c.waitConverged("team-a", "shop", "shop:2")
	assert.Equal(t, formerWrites, first.writes.Load(), "the former leader wrote")

	t.Log("the new leader is killed between a Deployment and its Service")
	second.hang("/services/blog")
	c.succeeds(func() error {
		_, err := c.web.Sites("team-a").Create(ctx, newSite("blog", 1), rest.CreateOptions{})
		return err
	})
	c.eventually(func() bool { return second.hung.Load() > 0 })
	require.NoError(t, second.cmd.Process.Kill())
	mend()
	c.waitConverged("team-a", "blog", "shop:1")

	t.Log("the API server restarts")
	require.NoError(t, c.Restart(ctx))
	c.patchSite("team-b", "shop", `{"image": "shop:3"}`)
	c.waitConverged("team-b", "shop", "shop:3")

	t.Log("a whole namespace is deleted")
	require.NoError(t, c.cs.CoreV1().Namespaces().Delete(ctx, "team-a", rest.DeleteOptions{}))
	c.eventually(func() bool {
		_, err := c.cs.CoreV1().Namespaces().Get(ctx, "team-a", rest.GetOptions{})
		return apierrors.IsNotFound(err)
	})
	entries := strings.Join(inventory(t, c.cs, name), " ")
	assert.NotContains(t, entries, ".team-a")
	assert.Contains(t, entries, "shop.team-b")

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
