package controller_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

// The tests here need a real server, for its defaults and its managedFields.

const gizmoCRD = `
metadata: {name: gizmos.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Gizmo, plural: gizmos}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              mode: {type: string, default: auto}
              tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true}`

// everyKind declares, for a service account, children with each shape of managed field.
func everyKind(ctx context.Context, cs *clientset.Clientset, namespace string) (func(context.Context, *corev1.ServiceAccount) error, []controller.Informer) {
	var (
		deployments = informers.Start(ctx, cs.AppsV1().Deployments(namespace), informers.Options{})
		services    = informers.Start(ctx, cs.CoreV1().Services(namespace), informers.Options{})
		secrets     = informers.Start(ctx, cs.CoreV1().Secrets(namespace), informers.Options{LabelSelector: controller.ChildLabel})
		roles       = informers.Start(ctx, cs.RbacV1().Roles(namespace), informers.Options{})
		gizmos      = informers.Start(ctx, cs.Dynamic().Resource(gizmoResource).Namespace(namespace), informers.Options{})
		selector    = map[string]string{"app": "web"}
	)
	return func(ctx context.Context, _ *corev1.ServiceAccount) error {
		return errors.Join(
			declaring(deployments, &appsv1.Deployment{ObjectMeta: named("web"), Spec: appsv1.DeploymentSpec{
				Replicas: new(int32(2)), Selector: &metav1.LabelSelector{MatchLabels: selector},
				Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector}, Spec: corev1.PodSpec{
					ServiceAccountName: "owner", InitContainers: []corev1.Container{},
					Volumes: []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
					Containers: []corev1.Container{{
						Name: "web", Image: "web:1", Args: []string{"-a", "<b>"}, Env: []corev1.EnvVar{{Name: "A", Value: "1"}, {Name: "B"}},
						Ports:     []corev1.ContainerPort{{ContainerPort: 53, Name: "tcp"}, {ContainerPort: 53, Name: "udp", Protocol: "UDP"}},
						Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"cpu": resource.MustParse("1000m")}},
					}},
				}},
			}})(ctx, nil),
			declaring(services, &corev1.Service{ObjectMeta: named("web"), Spec: corev1.ServiceSpec{
				Selector: selector, Ports: []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromString("tcp")}},
			}})(ctx, nil),
			declaring(secrets, &corev1.Secret{ObjectMeta: named("web"), StringData: map[string]string{"a": "1", "b": ""}})(ctx, nil),
			declaring(roles, &rbacv1.Role{ObjectMeta: named("web"), Rules: []rbacv1.PolicyRule{}})(ctx, nil),
			declaring(gizmos, &unstructured.Unstructured{Object: map[string]any{
				"metadata": map[string]any{"name": "web", "finalizers": []any{}},
				"spec":     map[string]any{"tags": []any{"a", "b"}, "free": map[string]any{"inner": map[string]any{"key": 1}}},
			}})(ctx, nil),
			controller.Prune(ctx),
		)
	}, []controller.Informer{deployments, services, secrets, roles, gizmos}
}

func TestDriftIsRepairedAndNothingElseCausesAWrite(t *testing.T) {
	const container = "/spec/template/spec/containers/0"
	var (
		deployments = typed.Resource{Group: "apps", Version: "v1", Kind: "Deployment", Plural: "deployments", Namespaced: true}
		services    = typed.Resource{Version: "v1", Kind: "Service", Plural: "services", Namespaced: true}
		roles       = typed.Resource{Group: rbacv1.GroupName, Version: "v1", Kind: "Role", Plural: "roles", Namespaced: true}
	)
	edits := []struct {
		resource        typed.Resource
		op, path, value string
		harmless        bool
	}{
		{deployments, "add", "/metadata/annotations/note", `"mine"`, true},
		{deployments, "add", "/spec/template/spec/initContainers", `[{"name": "injected", "image": "x"}]`, true},
		{deployments, "add", container + "/env/-", `{"name": "C"}`, true},
		{deployments, "add", "/spec/minReadySeconds", `3`, true},
		{deployments, "replace", container + "/image", `"web:2"`, false},
		{deployments, "replace", container + "/args/0", `"-b"`, false},
		{deployments, "replace", container + "/ports/0/name", `"renamed"`, false},
		{deployments, "replace", container + "/resources/limits/cpu", `2`, false},
		{deployments, "remove", container + "/env/1", `0`, false},
		{deployments, "remove", "/spec/template/spec/volumes", `0`, false},
		{deployments, "replace", "/spec/replicas", `5`, false},
		{services, "replace", "/spec/selector/app", `"other"`, false},
		{secretResource, "add", "/data/c", `"eA=="`, true},
		{secretResource, "replace", "/data/a", `"eA=="`, false},
		{secretResource, "remove", "/data/b", `0`, false},
		{secretResource, "remove", "/metadata/labels", `0`, false},
		{roles, "add", "/rules", `[{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]`, false},
		{gizmoResource, "add", "/spec/tags/-", `"c"`, true},
		{gizmoResource, "add", "/metadata/finalizers", `["example.com/theirs"]`, true},
		{gizmoResource, "remove", "/spec/tags/0", `0`, false},
		{gizmoResource, "remove", "/spec/free/inner/key", `0`, false},
	}
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		clustertest.InstallCRD(t, cfg, gizmoCRD)
		ctx, namespace := t.Context(), clustertest.NamespaceOn(t, cfg)
		minor := clustertest.MinorVersion(t, cfg)
		user, _ := tapped(t, new(*cfg))
		cs, tap := tapped(t, cfg)
		_, err := user.CoreV1().ServiceAccounts(namespace).Create(ctx, &corev1.ServiceAccount{ObjectMeta: named("owner")}, rest.CreateOptions{})
		require.NoError(t, err)
		owners := informers.Start(ctx, cs.CoreV1().ServiceAccounts(namespace), informers.Options{})
		reconcile, owned := everyKind(ctx, cs, namespace)
		pass := func() []string {
			require.NoError(t, reconcileOnce(t, owners, reconcile, owned...))
			return tap.take()
		}
		require.Len(t, slices.Compact(pass()), 5) // 1.21 takes two attempts to make a Service
		require.Empty(t, pass())

		for _, e := range edits {
			patch := fmt.Appendf(nil, `[{"op": %q, "path": %q, "value": %s}]`, e.op, e.path, e.value)
			client := user.Dynamic().Resource(e.resource).Namespace(namespace)
			before, err := client.Get(ctx, "web", rest.GetOptions{})
			require.NoError(t, err)
			_, err = client.Patch(ctx, "web", types.JSONPatchType, patch, rest.PatchOptions{})
			require.NoError(t, err, e.path)
			assert.Equal(t, e.harmless, len(pass()) == 0, e.path)
			assert.Empty(t, pass(), e.path)
			if after, err := client.Get(ctx, "web", rest.GetOptions{}); assert.NoError(t, err) && e.op == "replace" {
				assert.Equal(t, before.Object["spec"], after.Object["spec"], e.path)
				assert.Equal(t, before.Object["data"], after.Object["data"], e.path)
			}
		}
		if minor > 21 { // until then a scale left no trace in managedFields
			_, err = user.Dynamic().Resource(deployments).Namespace(namespace).
				Patch(ctx, "web", types.MergePatchType, []byte(`{"spec": {"replicas": 0}}`), rest.PatchOptions{}, "scale")
			require.NoError(t, err)
			assert.Equal(t, []string{"PATCH deployments/web"}, pass())
		}

		secrets := user.CoreV1().Secrets(namespace)
		require.NoError(t, secrets.Delete(ctx, "web", rest.DeleteOptions{}))
		assert.Equal(t, []string{"PATCH secrets/web"}, pass())
		require.NoError(t, secrets.Delete(ctx, "web", rest.DeleteOptions{}))
		theirs, err := secrets.Create(ctx, &corev1.Secret{ObjectMeta: named("web")}, rest.CreateOptions{})
		require.NoError(t, err)
		assert.ErrorContains(t, reconcileOnce(t, owners, reconcile, owned...), "does not control it")
		still, err := secrets.Get(ctx, "web", rest.GetOptions{})
		require.NoError(t, err)
		assert.Equal(t, theirs, still)
	})
}
