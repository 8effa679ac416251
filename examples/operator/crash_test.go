package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/clientset/typed"
	appsclient "github.com/kubeskiff/skiff/clientset/typed/apps/v1"
	coreclient "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	policyclient "github.com/kubeskiff/skiff/clientset/typed/policy/v1"
	webv1 "github.com/kubeskiff/skiff/examples/operator/api/web/v1"
	"github.com/kubeskiff/skiff/rest"
)

func TestNoCrashLeavesAnythingOfADeletedSite(t *testing.T) {
	fake.CrashAtEachWrite(t, fake.Scenario{
		Custom:   []typed.Resource{webv1.SiteResource},
		Operator: runOperator,
		Steps:    []func(*testing.T, *fake.Server){createShop, deleteShop},
		Check: func(t *testing.T, s *fake.Server) {
			assert.Empty(t, inventory(t, s.Clientset(), ""))
		},
	})
}

func TestNoCrashLeavesABudgetOrDeletesAnythingElse(t *testing.T) {
	fake.CrashAtEachWrite(t, fake.Scenario{
		Custom:   []typed.Resource{webv1.SiteResource},
		Operator: runOperator,
		Steps:    []func(*testing.T, *fake.Server){createShop, shrinkShop},
		Check: func(t *testing.T, s *fake.Server) {
			assert.Equal(t, []string{"Site shop", "Deployment shop", "Service shop", "ConfigMap shop.default"}, inventory(t, s.Clientset(), ""))
			for _, r := range s.Requests() {
				assert.False(t, r.Verb == "delete" && r.Resource != "poddisruptionbudgets", r.Path)
			}
		},
	})
}

func createShop(t *testing.T, s *fake.Server) {
	require.NoError(t, s.Add(newSecret(), newSite("shop", 2)))
}

func shrinkShop(t *testing.T, s *fake.Server) {
	_, err := sitesOn(s).Patch(t.Context(), "shop", types.MergePatchType, []byte(`{"spec": {"replicas": 1}}`), rest.PatchOptions{})
	require.NoError(t, err)
}

func deleteShop(t *testing.T, s *fake.Server) {
	require.NoError(t, sitesOn(s).Delete(t.Context(), "shop", rest.DeleteOptions{}))
}

// inventory names the Sites and the objects of their children's kinds, in a namespace or in all.
func inventory(t *testing.T, cs *clientset.Clientset, namespace string) (names []string) {
	for _, r := range []typed.Resource{
		webv1.SiteResource, appsclient.DeploymentResource, coreclient.ServiceResource, policyclient.PodDisruptionBudgetResource, coreclient.ConfigMapResource,
	} {
		for obj, err := range cs.Dynamic().Resource(r).Namespace(namespace).All(t.Context(), rest.ListOptions{FieldSelector: "metadata.name!=kube-root-ca.crt"}) {
			require.NoError(t, err)
			names = append(names, r.Kind+" "+obj.GetName())
		}
	}
	return names
}
