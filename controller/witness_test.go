package controller_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

const witnessedCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: parents.witness.example.com}
spec:
  group: witness.example.com
  scope: Namespaced
  names: {kind: Parent, plural: parents}
  versions:
  - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

var (
	parentResource = typed.Resource{Group: "witness.example.com", Version: "v1", Kind: "Parent", Plural: "parents", Namespaced: true}
	quotaResource  = typed.Resource{Version: "v1", Kind: "ResourceQuota", Plural: "resourcequotas", Namespaced: true}
)

func TestTheKindOfDeleteIsKnownAfterAnOutage(t *testing.T) {
	test := func(t *testing.T, cfg *rest.Config, collects bool, resources ...typed.Resource) {
		clustertest.InstallCRD(t, cfg, witnessedCRD)
		w, far := worldOn(t, cfg, clustertest.NamespaceOn(t, cfg)), clustertest.NamespaceOn(t, cfg)
		for _, resource := range resources {
			for _, policy := range []metav1.DeletionPropagation{metav1.DeletePropagationOrphan, metav1.DeletePropagationBackground} {
				for _, tracked := range []bool{true, false} {
					name := strings.ToLower(resource.Kind + string(policy))
					if !tracked {
						name += "-untracked"
					}
					owners := typed.For[*unstructured.Unstructured](w.client, resource).Namespace(w.namespace)
					missedDelete{w, cfg, owners, w.children.Namespace(far), name, tracked}.test(policy, collects)
				}
			}
		}
	}
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) { test(t, cfg, false, quotaResource, parentResource) })
	t.Run("garbage collector", func(t *testing.T) { test(t, clustertest.WithControllers(t).Config(), true, secretResource) })
	t.Run("fake", func(t *testing.T) {
		server := fake.NewServer(t)
		server.CollectGarbage()
		test(t, server.Config(), true, quotaResource, parentResource)
	})
}

func TestTheWitnessSurvivesWhatIsDoneToALiveOwner(t *testing.T) {
	const finalizer = "secrets.v1.kubeskiff.github.io/test"
	apply := func(m missedDelete, finalizers ...string) {
		owner := m.manifest("applied")
		owner.SetFinalizers(finalizers)
		m.must(m.parents.Apply(m.Context(), owner, rest.ApplyOptions{FieldManager: "user"}))
	}
	reconcile := func(m missedDelete) {
		defer m.startOperator()()
		eventually(m, m.childExists)
	}
	histories := map[string]func(missedDelete){
		"restored": func(m missedDelete) { apply(m, finalizer) },
		"cleared": func(m missedDelete) {
			apply(m)
			reconcile(m)
			m.patch(`{"metadata":{"managedFields":[{}]}}`)
		},
		"own-finalizer": func(m missedDelete) { apply(m, "orphan") },
		"own-finalizer-dropped": func(m missedDelete) {
			apply(m, "orphan")
			reconcile(m)
			apply(m)
			require.Equal(m, []string{finalizer}, m.get().GetFinalizers())
		},
		"added-and-removed": func(m missedDelete) {
			apply(m)
			reconcile(m)
			m.patch(`{"metadata":{"finalizers":["orphan","` + finalizer + `"]}}`)
			m.patch(`{"metadata":{"finalizers":["` + finalizer + `"]}}`)
		},
	}
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		clustertest.InstallCRD(t, cfg, witnessedCRD)
		w, far := worldOn(t, cfg, clustertest.NamespaceOn(t, cfg)), clustertest.NamespaceOn(t, cfg)
		owners := typed.For[*unstructured.Unstructured](w.client, parentResource).Namespace(w.namespace)
		for name, history := range histories {
			for _, policy := range []metav1.DeletionPropagation{metav1.DeletePropagationOrphan, metav1.DeletePropagationBackground} {
				m := missedDelete{w, cfg, owners, w.children.Namespace(far), name + "-" + strings.ToLower(string(policy)), true}
				history(m)
				reconcile(m)
				m.miss(policy, false)
			}
		}
	})
}

func TestAWitnessThatTheServerNoLongerUpdatesIsNotBelieved(t *testing.T) {
	cfg := clustertest.Config(t)
	crd := strings.ReplaceAll(witnessedCRD, "witness.example.com", "changed.example.com")
	clustertest.InstallCRD(t, cfg, crd)
	resource := parentResource
	resource.Group = "changed.example.com"
	w := worldOn(t, cfg, clustertest.Namespace(t))
	owners := typed.For[*unstructured.Unstructured](w.client, resource).Namespace(w.namespace)
	m := missedDelete{w, cfg, owners, w.children.Namespace(clustertest.Namespace(t)), "changed", true}
	owner := m.manifest("created")
	owner.Object["port"] = int64(80)
	m.must(owners.Create(t.Context(), owner, rest.CreateOptions{}))
	stop := m.startOperator()
	eventually(m, m.childExists)
	stop()

	setSchema := func(schema string) {
		_, err := w.client.Read(t.Context(), rest.Request{
			Method: "PATCH", Path: "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/parents.changed.example.com",
			Header: map[string][]string{"Content-Type": {string(types.JSONPatchType)}},
			Body:   []byte(`[{"op":"add","path":"/spec/versions/0/schema/openAPIV3Schema/properties","value":` + schema + `}]`),
		})
		require.NoError(t, err)
	}
	setSchema(`{"port":{"type":"string"}}`)
	defer setSchema(`{}`)
	eventually(m, func() bool {
		_, err := owners.Apply(t.Context(), m.manifest("applied"), rest.ApplyOptions{FieldManager: "user", Force: true, DryRun: []string{metav1.DryRunAll}})
		return err != nil
	})
	m.miss(metav1.DeletePropagationOrphan, false)
}

// missedDelete is an owner whose only child is out of reach, and that is deleted while its operator is down.
type missedDelete struct {
	*world
	cfg     *rest.Config
	parents typed.Client[*unstructured.Unstructured]
	far     typed.Client[*corev1.Secret]
	name    string
	// Unless it is tracked, the owner starts without managedFields, and its informer drops them.
	tracked bool
}

func (m missedDelete) test(policy metav1.DeletionPropagation, collects bool) {
	m.must(m.parents.Create(m.Context(), m.manifest("created"), rest.CreateOptions{}))
	if !m.tracked {
		m.patch(`{"metadata":{"managedFields":[{}]}}`)
	}
	stop := m.startOperator()
	eventually(m, m.childExists)
	stop()

	if !m.tracked { // the finalizer comes back, with a second witness
		m.patch(`{"metadata":{"finalizers":null}}`)
		stop := m.startOperator()
		eventually(m, func() bool { return len(m.get().GetFinalizers()) == 1 })
		stop()
	}

	m.writeInEveryWay()
	if kubectl := os.Getenv("SKIFF_TEST_KUBECTL"); kubectl != "" && m.cfg.CAData != nil && m.tracked && policy != metav1.DeletePropagationOrphan {
		m.kubectlApply(kubectl, "client-side")
		m.kubectlApply(kubectl, "server-side", "--server-side", "--force-conflicts")
	}
	m.miss(policy, collects)
}

// miss deletes the owner, and then starts the operator and checks what it does.
func (m missedDelete) miss(policy metav1.DeletionPropagation, collects bool) {
	require.NoError(m, m.parents.Delete(m.Context(), m.name, rest.DeleteOptions{PropagationPolicy: &policy}))
	if !collects {
		m.patch(`{"metadata":{"finalizers":["secrets.v1.kubeskiff.github.io/test"]}}`) // as the garbage collector does
	}
	eventually(m, func() bool { return len(m.get().GetFinalizers()) == 1 })
	m.patch(`{"metadata":{"labels":{"late":""}}}`)

	defer m.startOperator()()
	eventually(m, func() bool {
		_, err := m.parents.Get(m.Context(), m.name, rest.GetOptions{})
		return apierrors.IsNotFound(err)
	})
	assert.Equal(m, policy == metav1.DeletePropagationOrphan, m.childExists(), m.name)
}

func (m missedDelete) startOperator() (stop func()) {
	ctx, cancel := context.WithCancel(m.Context())
	defer cancel() // Run holds the informers from its first reconcile on
	secrets, started := informers.Start(ctx, m.far, informers.Options{}), make(chan struct{}, 100)
	c := controller.New(informers.Start(ctx, m.parents, informers.Options{DropManagedFields: !m.tracked}),
		func(ctx context.Context, owner *unstructured.Unstructured) (controller.Result, error) {
			started <- struct{}{}
			_, err := controller.Declare(ctx, secrets, &corev1.Secret{ObjectMeta: named(m.far.Collection().Namespace + "/" + owner.GetName())})
			if err == nil && owner.GetKind() == parentResource.Kind { // from a copy that lacks the witness
				owner.Object["status"] = map[string]any{"ready": true}
				err = controller.SaveStatus(ctx, owner)
			}
			return controller.Result{}, err
		}, controller.Options{Name: "test", Logger: quiet})
	c.Owns(secrets)
	stop = run(m.T, c)
	receive(m, started)
	return stop
}

// writeInEveryWay makes the ordinary writes, none of which may pass for an orphaning delete.
func (m missedDelete) writeInEveryWay() {
	ctx := m.Context()
	withFinalizer := m.manifest("applied")
	withFinalizer.SetFinalizers([]string{"example.com/other"})
	for _, applied := range []*unstructured.Unstructured{withFinalizer, m.manifest("applied-again")} {
		m.must(m.parents.Apply(ctx, applied, rest.ApplyOptions{FieldManager: "user", Force: true}))
	}
	updated := m.get()
	updated.SetLabels(map[string]string{"step": "updated"})
	m.must(m.parents.Update(ctx, updated, rest.UpdateOptions{}))

	stripped := m.get()
	stripped.SetManagedFields(nil)
	stripped.SetLabels(map[string]string{"step": "stripped"})
	m.must(m.parents.Update(ctx, stripped, rest.UpdateOptions{}))

	// A replace from a manifest drops every finalizer.
	replaced := m.manifest("replaced")
	replaced.SetResourceVersion(m.get().GetResourceVersion())
	m.must(m.parents.Update(ctx, replaced, rest.UpdateOptions{}))
	m.patch(`{"metadata":{"finalizers":["secrets.v1.kubeskiff.github.io/test"]}}`)

	if m.parents.Collection().Resource != secretResource {
		withStatus := m.get()
		withStatus.Object["status"] = map[string]any{"hard": map[string]any{"pods": "1"}}
		m.must(m.parents.UpdateStatus(ctx, withStatus, rest.UpdateOptions{}))
	}
}

func (m missedDelete) kubectlApply(program, step string, flags ...string) {
	dir := m.TempDir()
	manifest, err := json.Marshal(m.manifest(step))
	require.NoError(m, err)
	require.NoError(m, os.WriteFile(filepath.Join(dir, "manifest.json"), manifest, 0o600))
	require.NoError(m, os.WriteFile(filepath.Join(dir, "ca"), m.cfg.CAData, 0o600))
	cmd := exec.CommandContext(m.Context(), program, append([]string{
		"apply", "--kubeconfig", os.DevNull, "--cache-dir", dir, "--server", m.cfg.Host, "--token", m.cfg.BearerToken,
		"--certificate-authority", "ca", "--validate=false", "--namespace", m.namespace, "--filename", "manifest.json",
	}, flags...)...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	require.NoError(m, err, "%s", output)
	require.Equal(m, step, m.get().GetLabels()["step"])
}

func (m missedDelete) manifest(step string) *unstructured.Unstructured {
	owner := new(unstructured.Unstructured)
	owner.SetGroupVersionKind(m.parents.Collection().Resource.GroupVersionKind())
	owner.SetName(m.name)
	owner.SetLabels(map[string]string{"step": step})
	return owner
}

func (m missedDelete) must(owner *unstructured.Unstructured, err error) *unstructured.Unstructured {
	m.Helper()
	require.NoError(m, err)
	return owner
}

func (m missedDelete) get() *unstructured.Unstructured {
	return m.must(m.parents.Get(m.Context(), m.name, rest.GetOptions{}))
}

func (m missedDelete) patch(patch string) {
	m.must(m.parents.Patch(m.Context(), m.name, types.MergePatchType, []byte(patch), rest.PatchOptions{}))
}

func (m missedDelete) childExists() bool {
	_, err := m.far.Get(m.Context(), m.name, rest.GetOptions{})
	return err == nil
}
