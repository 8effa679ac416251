package verbs_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	apiextensionsv1 "github.com/kubeskiff/skiff/apis/apiextensions/v1"
	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/clientset/typed"
	crdclient "github.com/kubeskiff/skiff/clientset/typed/apiextensions/v1"
	appsclient "github.com/kubeskiff/skiff/clientset/typed/apps/v1"
	autoscalingclient "github.com/kubeskiff/skiff/clientset/typed/autoscaling/v2"
	batchclient "github.com/kubeskiff/skiff/clientset/typed/batch/v1"
	coreclient "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	networkingclient "github.com/kubeskiff/skiff/clientset/typed/networking/v1"
	rbacclient "github.com/kubeskiff/skiff/clientset/typed/rbac/v1"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

var (
	owner       = rest.ApplyOptions{FieldManager: "owner"}
	forcedGuest = rest.ApplyOptions{FieldManager: "guest", Force: true}
)

func requireZerosRefused(t require.TestingT, err error, field string) {
	require.True(t, apierrors.IsConflict(err), err)
	require.Regexp(t, `cannot leave out .*`+field+`.*ApplyOptions\.Only.*ApplyOptions\.Zero`, err.Error())
}

func TestForceTakesNoFieldWithAZeroThatTheTypeCannotLeaveOut(t *testing.T) {
	client, tap := tapped(t, clustertest.Config(t))
	ctx := t.Context()
	databases, untyped := databasesOn(t, client)
	must(untyped.Apply(ctx, withSpec("db", `{"secretName":"db","size":1,"tls":false}`), owner))

	part := &database{ObjectMeta: named("db"), Spec: databaseSpec{Size: 2}}
	requireZerosRefused(t, errorOf(databases.Apply(ctx, part, forcedGuest)), ".spec.secretName")
	requireZerosRefused(t, errorOf(databases.Apply(ctx, part, rest.ApplyOptions{FieldManager: "guest"})), ".spec.secretName")

	opts := forcedGuest
	opts.Only = []string{"spec.size"}
	tap.take()
	require.Equal(t, databaseSpec{SecretName: "db", Size: 2}, must(databases.Apply(ctx, part, opts)).Spec)
	require.Equal(t, []string{"PATCH"}, tap.take())

	opts.Only, opts.Zero = nil, []string{"spec.secretName"}
	require.Equal(t, databaseSpec{Size: 2}, must(databases.Apply(ctx, part, opts)).Spec)

	status := &database{ObjectMeta: named("db")}
	status.Status.ReadyReplicas = 2
	must(databases.ApplyStatus(ctx, status, owner))
	status.Status.ReadyReplicas, status.Status.Phase = 0, "Up"
	requireZerosRefused(t, errorOf(databases.ApplyStatus(ctx, status, forcedGuest)), ".status.readyReplicas")
	require.Zero(t, must(databases.ApplyStatus(ctx, status, owner)).Status.ReadyReplicas, "a manager may zero its own field")
}

func TestForceTakesNoZeroThatAnotherManagerSetsMeanwhile(t *testing.T) {
	ctx, cfg := t.Context(), clustertest.Config(t)
	var beforeForce func()
	cfg.WrapTransport = func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.URL.Query().Has("force") {
				beforeForce()
			}
			return next.RoundTrip(r)
		})
	}
	databases, untyped := databasesOn(t, clustertest.ClientFor(t, cfg))
	must(untyped.Apply(ctx, withSpec("db", `{"secretName":"db","size":1}`), owner))
	beforeForce = func() { must(untyped.Apply(ctx, withSpec("db", `{"secretName":"db","size":1,"every":"1h"}`), owner)) }
	wanted := &database{ObjectMeta: named("db"), Spec: databaseSpec{SecretName: "db", Size: 2}}
	requireZerosRefused(t, errorOf(databases.Apply(ctx, wanted, forcedGuest)), ".spec.every")
}

func TestApplyNeedsNoPermissionToGet(t *testing.T) {
	ctx := t.Context()
	admin, untyped := databasesOn(t, clustertest.Client(t))
	client, _ := userWho(t, admin.Collection().Namespace, "create", "patch")
	databases := typed.For[*database](client, databaseResource).Namespace(admin.Collection().Namespace)
	require.Equal(t, 3, must(databases.Apply(ctx, &database{ObjectMeta: named("new")}, me)).Spec.Size)

	must(untyped.Apply(ctx, withSpec("db", `{"secretName":"","size":1,"tls":false}`), owner))
	must(databases.Apply(ctx, &database{ObjectMeta: metav1.ObjectMeta{Name: "db", Labels: map[string]string{"a": "b"}}}, me))
	require.NotContains(t, must(untyped.Get(ctx, "db", rest.GetOptions{})).Object["spec"], "every")
	require.Equal(t, 2, must(databases.Apply(ctx, &database{ObjectMeta: named("db"), Spec: databaseSpec{Size: 2}}, forcedGuest)).Spec.Size)
}

// userWho returns a client that has only some verbs, in one namespace.
func userWho(t *testing.T, namespace string, verbs ...string) (*rest.Client, *wiretap) {
	ctx, rbac := t.Context(), rbacclient.New(clustertest.Client(t))
	must(rbac.Roles(namespace).Apply(ctx, &rbacv1.Role{
		ObjectMeta: named("user"), Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: verbs},
			{APIGroups: []string{rbacv1.GroupName}, Resources: []string{"roles"}, Verbs: []string{"list"}},
		},
	}, me))
	must(rbac.RoleBindings(namespace).Apply(ctx, &rbacv1.RoleBinding{
		ObjectMeta: named("user"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "user"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "jo"}},
	}, me))
	client, tap := tapped(t, must(clustertest.Cluster(t).User("jo")))
	require.Eventually(t, func() bool {
		return errorOf(rbacclient.New(client).Roles(namespace).List(ctx, rest.ListOptions{})) == nil
	}, time.Minute, 20*time.Millisecond)
	tap.take()
	return client, tap
}

func TestAnEmptySpecGetsItsDefaults(t *testing.T) {
	type bare struct {
		metav1.TypeMeta   `json:",inline"`
		metav1.ObjectMeta `json:"metadata,omitempty"`

		Spec struct {
			Mode string `json:"mode,omitempty"`
		} `json:"spec,omitempty"`
	}
	clustertest.InstallCRD(t, clustertest.Config(t), `{metadata: {name: bares.example.com}, spec: {group: example.com, scope: Namespaced,
  names: {kind: Bare, plural: bares}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema:
  {type: object, properties: {spec: {type: object, properties: {mode: {type: string, default: fast}}}}}}}]}}`)
	ctx, client := t.Context(), clustertest.Client(t)
	resource, namespace := typed.Resource{Group: "example.com", Version: "v1", Kind: "Bare", Plural: "bares", Namespaced: true}, clustertest.Namespace(t)
	bares := typed.For[*bare](client, resource).Namespace(namespace)
	for range 2 {
		require.Equal(t, "fast", must(bares.Apply(ctx, &bare{ObjectMeta: named("new")}, me)).Spec.Mode)
	}

	must(bares.Patch(ctx, "new", types.MergePatchType, []byte(`{"spec":null}`), rest.PatchOptions{}))
	got := must(bares.Apply(ctx, &bare{ObjectMeta: metav1.ObjectMeta{Name: "new", Labels: map[string]string{"a": "b"}}}, forcedGuest))
	require.Equal(t, "b", got.Labels["a"])
	require.Empty(t, got.Spec.Mode, "a label gives no spec to an object without one")
}

func TestAnEmptyPodSelectorNeverLeavesAnotherManagers(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		ctx, policies := t.Context(), networkingclient.New(clustertest.ClientFor(t, cfg)).NetworkPolicies(clustertest.NamespaceOn(t, cfg))
		all := &networkingv1.NetworkPolicy{ObjectMeta: named("deny"), Spec: networkingv1.NetworkPolicySpec{PolicyTypes: []networkingv1.PolicyType{"Ingress"}}}
		narrow := all.DeepCopy()
		narrow.Spec.PodSelector.MatchLabels = map[string]string{"app": "web"}
		must(policies.Apply(ctx, narrow, owner))

		requireZerosRefused(t, errorOf(policies.Apply(ctx, all, forcedGuest)), ".spec.podSelector")
		require.Equal(t, narrow.Spec, must(policies.Apply(ctx, &networkingv1.NetworkPolicy{ObjectMeta: named("deny")}, forcedGuest)).Spec)
		opts := forcedGuest
		opts.Zero = []string{"spec.podSelector"}
		require.Equal(t, all.Spec, must(policies.Apply(ctx, all, opts)).Spec)
	})
}

func TestZerosAreSentInsideAnAtomicValue(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		client, tap := tapped(t, cfg)
		crds := crdclient.New(client).CustomResourceDefinitions()
		schema := &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object"}}
		const group = "example.com"
		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: named("pairs." + group), Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Scope: "Cluster", Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "Pair", Plural: "pairs"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{Name: "v1", Schema: schema}, {Name: "v2", Served: true, Storage: true, Schema: schema}},
		}}
		must(crds.Create(t.Context(), crd, rest.CreateOptions{}))
		must(crds.Apply(t.Context(), crd, me))
		require.Equal(t, []string{"POST", "PATCH"}, tap.take())
	})
}

func TestDefaultsAndEmptyValuesMakeNoConflictButDifferencesDo(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		ctx, deployments := t.Context(), appsclient.New(clustertest.ClientFor(t, cfg)).Deployments(clustertest.NamespaceOn(t, cfg))
		web := webDeployment()
		container := &web.Spec.Template.Spec.Containers[0]
		container.Args = []string{}
		container.Env = []corev1.EnvVar{{Name: "a.b", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "spec.nodeName"}}}}
		must(deployments.Apply(ctx, web, owner))
		require.NoError(t, errorOf(deployments.Apply(ctx, web, me)))

		container.Args = []string{"-v"}
		must(deployments.Apply(ctx, web, rest.ApplyOptions{FieldManager: "owner", Force: true}))
		container.Args = []string{}
		require.ErrorContains(t, errorOf(deployments.Apply(ctx, web, me)), ".args")
		container.Args, container.Env[0].ValueFrom.FieldRef.FieldPath = nil, "metadata.name"
		require.ErrorContains(t, errorOf(deployments.Apply(ctx, web, me)), ".fieldRef")
	})
}

func TestAnEmptyListThatMustBeAbsentIsAppliedAsItIsCreated(t *testing.T) {
	ctx, scalers := t.Context(), autoscalingclient.New(clustertest.Client(t)).HorizontalPodAutoscalers(clustertest.Namespace(t))
	scaler := &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: named("web"), Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
		ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: "web"}, MaxReplicas: 2,
		Behavior: &autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleUp: &autoscalingv2.HPAScalingRules{Policies: []autoscalingv2.HPAScalingPolicy{}}},
	}}
	created := must(scalers.Create(ctx, scaler, rest.CreateOptions{}))
	require.NotEmpty(t, created.Spec.Behavior.ScaleUp.Policies)
	for _, opts := range []rest.ApplyOptions{me, me, owner, forcedGuest} {
		require.Equal(t, created.Spec, must(scalers.Apply(ctx, scaler, opts)).Spec, opts.FieldManager)
	}

	theirs := scaler.DeepCopy()
	theirs.Spec.Behavior.ScaleUp.Policies = []autoscalingv2.HPAScalingPolicy{{Type: "Pods", Value: 1, PeriodSeconds: 1}}
	must(scalers.Apply(ctx, theirs, rest.ApplyOptions{FieldManager: "owner", Force: true}))
	require.True(t, apierrors.IsConflict(errorOf(scalers.Apply(ctx, scaler, me))), "the other manager's list must not stay in silence")
	require.Equal(t, created.Spec, must(scalers.Apply(ctx, scaler, forcedGuest)).Spec)
}

func TestAJobsEmptySelectorIsLeftToTheServer(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		ctx, jobs := t.Context(), batchclient.New(clustertest.ClientFor(t, cfg)).Jobs(clustertest.NamespaceOn(t, cfg))
		job := &batchv1.Job{ObjectMeta: named("created"), Spec: batchv1.JobSpec{Selector: &metav1.LabelSelector{}}}
		job.Spec.Template.Spec = corev1.PodSpec{RestartPolicy: "Never", Containers: []corev1.Container{{Name: "run", Image: "run"}}}
		must(jobs.Create(ctx, job, rest.CreateOptions{}))
		for _, name := range []string{"created", "applied"} {
			job.Name = name
			for _, opts := range []rest.ApplyOptions{me, me, owner, forcedGuest} {
				require.NotEmpty(t, must(jobs.Apply(ctx, job, opts)).Spec.Selector.MatchLabels)
			}
		}
		job.Name, job.Spec.ManualSelector = "created", new(true)
		require.ErrorContains(t, errorOf(jobs.Apply(ctx, job, me)), ".spec.selector")
	})
}

func TestAnObjectFromACacheWithoutManagedFieldsIsNotApplied(t *testing.T) {
	ctx, client := t.Context(), clustertest.Client(t)
	configMaps := freshConfigMaps(t, client)
	stored := putCounter(t, configMaps, 0)
	lister := must(informers.Start(ctx, configMaps, informers.Options{DropManagedFields: true}).Lister(ctx))
	require.ErrorContains(t, errorOf(configMaps.Apply(ctx, must(lister.Namespace(stored.Namespace).Get("counter")), me)), "Modify")

	guarded := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "counter", UID: stored.UID, ResourceVersion: stored.ResourceVersion}}
	require.NoError(t, errorOf(configMaps.Apply(ctx, guarded, me)), "preconditions alone do not show a read")

	dyn := dynamic.New(client)
	saved := must(dyn.Resource(coreclient.ConfigMapResource).Namespace(stored.Namespace).Get(ctx, "counter", rest.GetOptions{}))
	saved.SetManagedFields(nil)
	require.NoError(t, errorOf(dyn.Apply(ctx, []dynamic.Manifest{{Object: saved}}, dynamic.ApplyOptions{FieldManager: "me"})), "kubectl takes what it has printed")
}

func TestApplyOfACustomKindEqualsCreateAndALabelChangesNothingElse(t *testing.T) {
	ctx := t.Context()
	databases, untyped := databasesOn(t, clustertest.Client(t))
	specOf := func(name string) any { return must(untyped.Get(ctx, name, rest.GetOptions{})).Object["spec"] }
	serial, labelled := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		serial++
		spec, created, applied, written := drawSpec(t), fmt.Sprint("created-", serial), fmt.Sprint("applied-", serial), fmt.Sprint("written-", serial)
		obj := &database{ObjectMeta: named(created)}
		require.NoError(t, json.Unmarshal([]byte(spec), &obj.Spec))
		must(databases.Create(ctx, obj, rest.CreateOptions{}))
		require.NoError(t, errorOf(databases.Apply(ctx, obj, me)))
		obj.Name = applied
		must(databases.Apply(ctx, obj, owner))
		require.Equal(t, specOf(created), specOf(applied))
		require.NoError(t, errorOf(databases.Apply(ctx, obj, me)))

		before := must(untyped.Apply(ctx, withSpec(written, spec), owner))
		got, err := databases.Apply(ctx, &database{ObjectMeta: metav1.ObjectMeta{Name: written, Labels: map[string]string{"a": "b"}}}, forcedGuest)
		require.Equal(t, before.Object["spec"], specOf(written))
		if err != nil {
			requireZerosRefused(t, err, ".spec.")
			return
		}
		labelled++
		require.Equal(t, "b", got.Labels["a"])
		require.Contains(t, got.ManagedFields, before.GetManagedFields()[0])
	})
	require.Positive(t, labelled)
}
