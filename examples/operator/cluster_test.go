package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/dynamic"
	webv1 "github.com/kubeskiff/skiff/examples/operator/api/web/v1"
	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

const patience = 2 * time.Minute

// cluster is a real server with its controllers, seen by its administrator.
type cluster struct {
	*testcluster.Cluster
	t       *testing.T
	cs      *clientset.Clientset
	web     *webv1.Client
	service *service
}

func startCluster(t *testing.T) *cluster {
	server, err := testcluster.Launch(t.Context(), testcluster.Options{
		ControllerManager: true,
		APIServerFlags:    []string{"--enable-admission-plugins=OwnerReferencesPermissionEnforcement", "--service-cluster-ip-range=10.0.0.0/16"},
	})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	cs, err := clientset.NewForConfig(server.Config())
	require.NoError(t, err)
	t.Cleanup(cs.Close)
	return &cluster{server, t, cs, webv1.New(cs.REST()), startService(t)}
}

// installOldRelease installs the CRD as it was when v1alpha1 was its only version.
func (c *cluster) installOldRelease() {
	manifests, err := dynamic.ReadPath("deploy/crd.yaml")
	require.NoError(c.t, err)
	spec := manifests[0].Object.Object["spec"].(map[string]any)
	old := spec["versions"].([]any)[1].(map[string]any)
	old["storage"], spec["versions"] = true, []any{old}
	delete(spec, "conversion")
	c.apply(manifests)
}

// install applies deploy/. There is no cluster network, so the webhooks' Service becomes
// a name for the port of its stand-in.
func (c *cluster) install() {
	files, err := filepath.Glob("deploy/*.yaml")
	require.NoError(c.t, err)
	redirect := strings.NewReplacer(
		"port: 443, path", fmt.Sprintf("port: %d, path", c.service.port),
		"  selector: {app.kubernetes.io/name: site-operator}\n  ports", "  type: ExternalName\n  externalName: localhost\n  ports")
	var all []dynamic.Manifest
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(c.t, err)
		manifests, err := dynamic.Read(strings.NewReader(redirect.Replace(string(text))), file)
		require.NoError(c.t, err)
		all = append(all, manifests...)
	}
	c.apply(all)
}

func (c *cluster) apply(manifests []dynamic.Manifest) {
	_, err := c.cs.Dynamic().Apply(c.t.Context(), manifests, dynamic.ApplyOptions{FieldManager: "test"})
	require.NoError(c.t, err)
}

func (c *cluster) eventually(condition func() bool) {
	c.t.Helper()
	require.Eventually(c.t, condition, patience, 100*time.Millisecond)
}

// succeeds repeats a request that may meet a CRD or a webhook which is not there yet.
func (c *cluster) succeeds(request func() error) {
	c.t.Helper()
	require.EventuallyWithT(c.t, func(t *assert.CollectT) {
		if err := request(); !apierrors.IsAlreadyExists(err) {
			assert.NoError(t, err)
		}
	}, patience, 100*time.Millisecond)
}

func (c *cluster) createTeam(namespace string) {
	_, err := c.cs.CoreV1().Namespaces().Create(c.t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, rest.CreateOptions{})
	require.NoError(c.t, err)
	_, err = c.cs.CoreV1().Secrets(namespace).Create(c.t.Context(), newSecret(), rest.CreateOptions{})
	require.NoError(c.t, err)
}

func (c *cluster) patchSite(namespace, name, spec string) {
	c.succeeds(func() error {
		_, err := c.web.Sites(namespace).Patch(c.t.Context(), name, types.MergePatchType, []byte(`{"spec": `+spec+`}`), rest.PatchOptions{})
		return err
	})
}

// waitConverged waits until a Site has all that it can in a cluster without nodes.
func (c *cluster) waitConverged(namespace, siteName, image string) {
	c.t.Helper()
	ctx := c.t.Context()
	require.EventuallyWithT(c.t, func(t *assert.CollectT) {
		site, err := c.web.Sites(namespace).Get(ctx, siteName, rest.GetOptions{})
		require.NoError(t, err)
		require.NotNil(t, site.Status)
		ready := meta.FindStatusCondition(site.Status.Conditions, "Ready")
		require.Equal(t, map[bool]string{true: "Available", false: "RollingOut"}[replicasOf(site) == 0], ready.Reason, ready.Message)
		require.Equal(t, site.Generation, ready.ObservedGeneration)

		deployment, err := c.cs.AppsV1().Deployments(namespace).Get(ctx, siteName, rest.GetOptions{})
		require.NoError(t, err)
		require.Equal(t, image, deployment.Spec.Template.Spec.Containers[0].Image)
		require.Equal(t, site.Spec.Replicas, deployment.Spec.Replicas)
		service, err := c.cs.CoreV1().Services(namespace).Get(ctx, siteName, rest.GetOptions{})
		require.NoError(t, err)
		require.True(t, metav1.IsControlledBy(service, site))
		_, err = c.cs.PolicyV1().PodDisruptionBudgets(namespace).Get(ctx, siteName, rest.GetOptions{})
		require.Equal(t, replicasOf(site) <= 1, apierrors.IsNotFound(err))
		entry, err := c.cs.CoreV1().ConfigMaps(name).Get(ctx, siteName+"."+namespace, rest.GetOptions{})
		require.NoError(t, err)
		require.Contains(t, entry.Data, "url")
	}, patience, 100*time.Millisecond)
}
