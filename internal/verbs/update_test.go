package verbs_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	coreclient "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/internal/testing/testdata/misspelt"
	"github.com/kubeskiff/skiff/listers"
	"github.com/kubeskiff/skiff/rest"
)

func TestAnUpdateIsOnePutUntilItsObjectHasAnUnknownField(t *testing.T) {
	client, tap := tapped(t, clustertest.Config(t))
	ctx, lamps := t.Context(), lampsOn(t, client)
	desk, err := lamps.Create(ctx, &lamp{ObjectMeta: metav1.ObjectMeta{Name: "desk"}}, rest.CreateOptions{})
	require.NoError(t, err)
	desk.Spec.Level = 1
	_, err = lamps.Update(ctx, desk, rest.UpdateOptions{})
	require.NoError(t, err)
	require.Equal(t, []string{"POST", "PUT"}, tap.take())

	desk, err = lamps.Patch(ctx, "desk", types.MergePatchType,
		[]byte(`{"extra": "kept", "spec": {"bulbs": [{"socket": 1, "watts": 40}, {"socket": 2, "watts": 60}]}}`), rest.PatchOptions{})
	require.NoError(t, err)
	desk.Spec.Bulbs = []bulb{{Socket: 3}, {Socket: 2, Lit: true}}
	_, err = lamps.Update(ctx, desk, rest.UpdateOptions{})
	require.NoError(t, err)
	require.Equal(t, []string{"PATCH", "GET", "PUT"}, tap.take())

	stored, err := client.Read(ctx, rest.Request{Path: "/apis/example.com/v1/namespaces/" + desk.Namespace + "/lamps/desk"})
	require.NoError(t, err)
	require.Contains(t, string(stored), `"extra":"kept"`)
	require.Contains(t, string(stored), `"bulbs":[{"lit":false,"socket":3},{"lit":true,"socket":2,"watts":60}]`)
}

func TestASubresourceUpdateKeepsUnknownFields(t *testing.T) {
	type container struct {
		Name      string                      `json:"name"`
		Resources corev1.ResourceRequirements `json:"resources"`
	}
	type oldPod struct {
		metav1.TypeMeta   `json:",inline"`
		metav1.ObjectMeta `json:"metadata"`

		Spec struct {
			Containers []container `json:"containers"`
		} `json:"spec"`
	}
	ctx, client, namespace := t.Context(), clustertest.Client(t), clustertest.Namespace(t)
	pods := coreclient.New(client).Pods(namespace)
	policy := []corev1.ContainerResizePolicy{{ResourceName: "cpu", RestartPolicy: corev1.RestartContainer}}
	_, err := pods.Create(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Name: "web", Image: "web", ResizePolicy: policy, Resources: corev1.ResourceRequirements{Requests: cpu("1")},
	}}}}, rest.CreateOptions{})
	require.NoError(t, err)

	resize := typed.SubresourceOf[*oldPod](typed.Bind[*oldPod](client, coreclient.PodResource, namespace), "resize", coreclient.PodResource.GroupVersionKind())
	old, err := resize.Get(ctx, "web", rest.GetOptions{})
	require.NoError(t, err)
	old.Spec.Containers[0].Resources.Requests = cpu("2")
	_, err = resize.Update(ctx, "web", old, rest.UpdateOptions{})
	require.NoError(t, err)

	pod, err := pods.Get(ctx, "web", rest.GetOptions{})
	require.NoError(t, err)
	require.Equal(t, "2", pod.Spec.Containers[0].Resources.Requests.Cpu().String())
	require.Equal(t, policy, pod.Spec.Containers[0].ResizePolicy)
}

func cpu(amount string) corev1.ResourceList {
	return corev1.ResourceList{"cpu": resource.MustParse(amount)}
}

func TestAnUpdateKeepsUnknownFieldsWhicheverClientReadTheObject(t *testing.T) {
	ctx := t.Context()
	reader, untyped := databasesOn(t, clustertest.Client(t))
	namespace := reader.Collection().Namespace
	lister := func() listers.Lister[*database] {
		return must(informers.Start(ctx, reader, informers.Options{}).Lister(ctx)).Namespace(namespace)
	}
	for _, c := range []struct {
		name, spec string
		read       func(name string) *database
	}{
		{"inside", `{"secretName":"a","backup":{"target":"s3","newer":"x"}}`, func(name string) *database { return must(reader.Get(ctx, name, rest.GetOptions{})) }},
		{"rebuilt", `{"secretName":"a","newer":"x"}`, func(name string) *database {
			read := must(reader.Get(ctx, name, rest.GetOptions{}))
			return &database{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: read.ResourceVersion}, Spec: read.Spec}
		}},
		{"cached", `{"secretName":"a","users":[{"newer":"x"}]}`, func(name string) *database { return must(lister().Get(name)) }},
	} {
		must(untyped.Apply(ctx, withSpec(c.name, c.spec), owner))
		db := c.read(c.name)
		db.Spec.Size = 7
		writer := typed.For[*database](clustertest.Client(t), databaseResource).Namespace(namespace)
		require.Equal(t, 7, must(writer.Update(ctx, db, rest.UpdateOptions{})).Spec.Size)
		require.Contains(t, fmt.Sprint(must(untyped.Get(ctx, c.name, rest.GetOptions{})).Object["spec"]), "newer:x", c.name)
	}
}

func TestAnUpdateThatLosesNothingIsOnePut(t *testing.T) {
	type slim struct {
		metav1.TypeMeta   `json:",inline"`
		metav1.ObjectMeta `json:"metadata"`
	}
	ctx := t.Context()
	admin, untyped := databasesOn(t, clustertest.Client(t))
	namespace := admin.Collection().Namespace
	must(untyped.Apply(ctx, withSpec("known", `{"secretName":"a","backup":{"target":""}}`), owner))
	must(untyped.Apply(ctx, withSpec("also-newer", `{"secretName":"a","newer":"x"}`), owner))

	client, tap := userWho(t, namespace, "update", "list")
	must(typed.For[*slim](client, databaseResource).Namespace(namespace).List(ctx, rest.ListOptions{}))
	databases := typed.For[*database](client, databaseResource).Namespace(namespace)
	listed := must(databases.List(ctx, rest.ListOptions{})).Items
	require.NoError(t, errorOf(databases.Update(ctx, listed[1], rest.UpdateOptions{})))
	require.Equal(t, []string{"GET", "GET", "PUT"}, tap.take())
}

func TestAnUpdateKeepsUnknownFieldsForARoleThatMayOnlyList(t *testing.T) {
	ctx := t.Context()
	admin, untyped := databasesOn(t, clustertest.Client(t))
	namespace := admin.Collection().Namespace
	must(untyped.Apply(ctx, withSpec("db", `{"secretName":"a","newer":"x"}`), owner))
	must(untyped.Apply(ctx, withSpec("other", `{"secretName":"a","newer":"y"}`), owner))

	client, _ := userWho(t, namespace, "update", "list", "watch")
	databases := typed.For[*database](client, databaseResource).Namespace(namespace)
	lister := must(informers.Start(ctx, databases, informers.Options{}).Lister(ctx))
	viewed := *must(lister.Namespace(namespace).View().Get("db"))
	viewed.Spec.Size = 7
	db := must(databases.Update(ctx, &viewed, rest.UpdateOptions{}))
	db.Status.Phase = "Ready"
	db = must(typed.Status[*database](typed.Bind[*database](client, databaseResource, namespace)).UpdateStatus(ctx, db, rest.UpdateOptions{}))
	require.Equal(t, "Ready", db.Status.Phase)
	require.Contains(t, fmt.Sprint(must(untyped.Get(ctx, "db", rest.GetOptions{})).Object["spec"]), "newer:x")

	require.True(t, apierrors.IsConflict(errorOf(databases.Update(ctx, &viewed, rest.UpdateOptions{}))))
	require.NoError(t, untyped.Delete(ctx, "db", rest.DeleteOptions{}))
	require.True(t, apierrors.IsNotFound(errorOf(databases.Update(ctx, db, rest.UpdateOptions{}))))
}

func TestApplyingTheScaleOfACustomKindNamesTheWayOut(t *testing.T) {
	ctx, client := t.Context(), clustertest.Client(t)
	databases, untyped := databasesOn(t, client)
	must(untyped.Apply(ctx, withSpec("db", `{"secretName":"a"}`), owner))

	scaler := typed.Scaler(typed.Bind[*database](client, databaseResource, databases.Collection().Namespace))
	_, err := scaler.ApplyScale(ctx, "db", &autoscalingv1.Scale{}, me)
	require.ErrorContains(t, err, "PatchScale")
	require.NotErrorIs(t, err, rest.ErrOutcomeUnknown)
	require.Implements(t, (*apierrors.APIStatus)(nil), err)
	must(scaler.PatchScale(ctx, "db", types.MergePatchType, []byte(`{"spec":{"replicas":4}}`), rest.PatchOptions{}))
}

func TestAPatchOfTheScaleSucceedsThroughAnyType(t *testing.T) {
	ctx := t.Context()
	databases, untyped := databasesOn(t, clustertest.Client(t))
	stored := must(untyped.Apply(ctx, withSpec("db", `{"secretName":"a"}`), owner))

	scale := must(untyped.Patch(ctx, "db", types.MergePatchType, []byte(`{"spec":{"replicas":4}}`), rest.PatchOptions{}, "scale"))
	require.Equal(t, "Scale", scale.GetKind())
	require.Equal(t, map[string]any{"replicas": int64(4)}, scale.Object["spec"])

	db := must(databases.Patch(ctx, "db", types.MergePatchType, []byte(`{"spec":{"replicas":5}}`), rest.PatchOptions{}, "scale"))
	require.Equal(t, metav1.ObjectMeta{Name: "db", Namespace: stored.GetNamespace(), UID: stored.GetUID()}, db.ObjectMeta)
	require.Equal(t, 5, must(databases.Get(ctx, "db", rest.GetOptions{})).Spec.Size)
}

func TestATypeWithFaultyTagsWorksAndAnImpossibleOneSendsNothing(t *testing.T) {
	type sloppy struct {
		metav1.TypeMeta   `json:",inline,omitempty"`
		metav1.ObjectMeta `json:"metadata,omitempty"`

		Spec struct {
			misspelt.Common `json:",inline,omitempty"`
		} `json:"spec"`
	}
	type impossible struct {
		metav1.TypeMeta
		metav1.ObjectMeta
	}
	client, tap := tapped(t, clustertest.Config(t))
	ctx := t.Context()
	databases, _ := databasesOn(t, client)
	namespace := databases.Collection().Namespace
	require.ErrorContains(t, errorOf(typed.For[*impossible](client, databaseResource).List(ctx, rest.ListOptions{})), `json:"metadata"`)
	require.Empty(t, tap.take())

	sloppies, obj := typed.For[*sloppy](client, databaseResource).Namespace(namespace), &sloppy{ObjectMeta: named("db")}
	obj.Spec.SecretName = "a"
	must(sloppies.Create(ctx, obj, rest.CreateOptions{}))
	must(sloppies.Apply(ctx, obj, me))
	must(sloppies.Modify(ctx, "db", func(db *sloppy) error { db.Spec.SecretName += "b"; return nil }, rest.UpdateOptions{}))
	lister := must(informers.Start(ctx, sloppies, informers.Options{}).Lister(ctx))
	require.Equal(t, "ab", must(lister.Namespace(namespace).Get("db")).Spec.SecretName)
}
