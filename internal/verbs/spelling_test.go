package verbs_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestAnUpdateOfALabelChangesNothingElseHoweverTheObjectWasRead(t *testing.T) {
	client, tap := tapped(t, clustertest.Config(t))
	ctx := t.Context()
	reader, untyped := databasesOn(t, clustertest.Client(t))
	namespace := reader.Collection().Namespace
	writer := typed.For[*database](client, databaseResource).Namespace(namespace)
	reads := []func(name string) *database{
		func(name string) *database { return must(reader.Get(ctx, name, rest.GetOptions{})) },
		func(name string) *database {
			return must(reader.List(ctx, rest.ListOptions{FieldSelector: "metadata.name=" + name})).Items[0]
		},
		func(name string) *database { // on a watch
			return must(reader.WaitFor(ctx, name, func(*database) (bool, error) { return true, nil }))
		},
	}
	serial := 0
	rapid.Check(t, func(t *rapid.T) {
		serial++
		name, spec := fmt.Sprint("db-", serial), drawSpec(t)
		spec = strings.Replace(spec, `{"target":""}`, `{}`, 1) // the manual leaves out what a struct decodes itself
		before := must(untyped.Apply(ctx, withOwnZeros(withSpec(name, spec)), owner))
		db := reads[serial%len(reads)](name)
		db.Labels = map[string]string{"a": "b"}
		require.Equal(t, before.GetGeneration(), must(writer.Update(ctx, db, rest.UpdateOptions{})).Generation)
		require.Equal(t, before.Object["spec"], must(untyped.Get(ctx, name, rest.GetOptions{})).Object["spec"])
		if requests := tap.take(); !strings.Contains(spec, "newer") {
			require.Equal(t, []string{"PUT"}, requests)
		}
	})
}

func TestAnUpdateRemovesAnEmptyListOrMapThatWasSetToNil(t *testing.T) {
	ctx := t.Context()
	databases, untyped := databasesOn(t, clustertest.Client(t))
	const others = `"secretName":"","size":3,"tls":true,"every":"90m"`
	must(untyped.Create(ctx, withSpec("db", `{`+others+`,"users":[],"selector":{"matchLabels":{},"matchExpressions":[]}}`), rest.CreateOptions{}))
	db := must(databases.Get(ctx, "db", rest.GetOptions{}))
	db.Spec.Users, db.Spec.Selector.MatchLabels = nil, nil
	must(databases.Update(ctx, db, rest.UpdateOptions{}))
	require.JSONEq(t, `{`+others+`,"selector":{"matchExpressions":[]}}`, partOf(t, untyped, "db", "spec"))
}

// withOwnZeros fills in the fields that the type database always writes.
func withOwnZeros(obj *unstructured.Unstructured) *unstructured.Unstructured {
	fill := func(members any, zeros map[string]any) {
		maps.Copy(zeros, members.(map[string]any))
		maps.Copy(members.(map[string]any), zeros)
	}
	fill(obj.Object["spec"], map[string]any{"tls": false, "every": "0s", "selector": map[string]any{}})
	users, _ := obj.Object["spec"].(map[string]any)["users"].([]any)
	for _, user := range users {
		fill(user, map[string]any{"login": "", "admin": false})
	}
	return obj
}

// fleet is a custom kind as skiffgen writes it. Its schema keeps whatever it is sent.
type fleet struct {
	metav1.TypeMeta   `json:",inline" skiff:"sparse"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   *fleetPart `json:"spec,omitempty"`
	Status *fleetPart `json:"status,omitempty"`
}

type fleetPart struct {
	Note     *string                 `json:"note,omitempty"`
	Since    *metav1.Time            `json:"since,omitempty"`
	Selector *metav1.LabelSelector   `json:"selector,omitempty"`
	Template *corev1.PodTemplateSpec `json:"template,omitempty"`
}

var fleetResource = typed.Resource{Group: "example.com", Version: "v1", Kind: "Fleet", Plural: "fleets", Namespaced: true}

// fleetsOn installs the CRD, and returns an untyped client of a fresh namespace.
func fleetsOn(t *testing.T) (untyped typed.Client[*unstructured.Unstructured], namespace string) {
	clustertest.InstallCRD(t, clustertest.Config(t), `{metadata: {name: fleets.example.com}, spec: {group: example.com, scope: Namespaced,
  names: {kind: Fleet, plural: fleets}, versions: [{name: v1, served: true, storage: true, subresources: {status: {}},
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	namespace = clustertest.Namespace(t)
	return typed.For[*unstructured.Unstructured](clustertest.Client(t), fleetResource).Namespace(namespace), namespace
}

func fleetWith(name, spec string) *unstructured.Unstructured {
	obj := withSpec(name, spec)
	obj.SetKind("Fleet")
	return obj
}

const (
	// byHand has each sort of value that the Go type writes in another way.
	byHand = `"selector":{},"since":"2026-02-03T04:05:06.789+01:00","template":{"metadata":{},"spec":{"containers":[` +
		`{"name":"a","resources":{"limits":{"cpu":"1000m","memory":1024}},"volumeMounts":[{"mountPath":"/","name":"v","readOnly":false}]}]}}`
	// tooLargeToKeep is a length beyond what a Go type remembers of the objects that it has read.
	tooLargeToKeep = 600 << 10
)

func noteOf(length int) string { return `"note":"` + strings.Repeat("x", length) + `",` }

func partOf(t *testing.T, untyped typed.Client[*unstructured.Unstructured], name, part string) string {
	obj := must(untyped.Get(t.Context(), name, rest.GetOptions{}))
	unstructured.RemoveNestedField(obj.Object, part, "note")
	return string(must((&unstructured.Unstructured{Object: obj.Object[part].(map[string]any)}).MarshalJSON()))
}

func TestAnUpdateReadsOnlyARespelledPartThatIsNoLongerAtHand(t *testing.T) {
	ctx := t.Context()
	untyped, namespace := fleetsOn(t)
	client, tap := tapped(t, clustertest.Config(t))
	fleets, status := typed.For[*fleet](client, fleetResource).Namespace(namespace), typed.Status[*fleet](typed.Bind[*fleet](client, fleetResource, namespace))
	must(untyped.Create(ctx, fleetWith("large", "{"+noteOf(tooLargeToKeep)+byHand+"}"), rest.CreateOptions{}))

	obj := must(fleets.Get(ctx, "large", rest.GetOptions{}))
	stale := *obj
	obj.Spec.Template.Spec.Containers[0].Image = "new"
	obj = must(fleets.Update(ctx, obj, rest.UpdateOptions{}))
	require.Equal(t, []string{"GET", "GET", "PUT"}, tap.take())
	require.JSONEq(t, "{"+strings.Replace(byHand, `"name":"a"`, `"name":"a","image":"new"`, 1)+"}", partOf(t, untyped, "large", "spec"))

	obj.Status = &fleetPart{}
	must(status.UpdateStatus(ctx, obj, rest.UpdateOptions{}))
	require.Equal(t, []string{"PUT"}, tap.take(), "the server ignores the spec")

	obj = must(fleets.Patch(ctx, "large", types.MergePatchType, []byte(`{"status":{`+byHand+`}}`), rest.PatchOptions{}, "status"))
	obj.Status.Note = new("up")
	obj = must(status.UpdateStatus(ctx, obj, rest.UpdateOptions{}))
	require.Equal(t, []string{"PATCH", "GET", "PUT"}, tap.take())
	require.Equal(t, "up", *obj.Status.Note)
	require.JSONEq(t, "{"+byHand+"}", partOf(t, untyped, "large", "status"))

	obj.Status = &fleetPart{}
	obj = must(status.UpdateStatus(ctx, obj, rest.UpdateOptions{}))
	obj.Spec = &fleetPart{Note: obj.Spec.Note}
	obj = must(fleets.Update(ctx, obj, rest.UpdateOptions{}))
	tap.take()
	must(fleets.Update(ctx, obj, rest.UpdateOptions{}))
	require.Equal(t, []string{"PUT"}, tap.take(), "this version is written back as it is")
	require.True(t, apierrors.IsConflict(errorOf(fleets.Update(ctx, &stale, rest.UpdateOptions{}))))
}

func TestARoleThatMayNotReadStillUpdatesARespelledObject(t *testing.T) {
	ctx := t.Context()
	untyped, namespace := fleetsOn(t)
	client, _ := userWho(t, namespace, "update")
	reader := typed.For[*fleet](clustertest.Client(t), fleetResource).Namespace(namespace)
	for name, length := range map[string]int{"small": 1, "large": tooLargeToKeep} {
		must(untyped.Create(ctx, fleetWith(name, "{"+noteOf(length)+byHand+"}"), rest.CreateOptions{}))
		obj := must(reader.Get(ctx, name, rest.GetOptions{}))
		obj.Labels = map[string]string{"a": "b"}
		require.Equal(t, obj.Labels, must(typed.For[*fleet](client, fleetResource).Update(ctx, obj, rest.UpdateOptions{})).Labels)
	}
	require.JSONEq(t, "{"+byHand+"}", partOf(t, untyped, "small", "spec"))
}

func TestACachedObjectKeepsItsSpellingAndTakesNoneFromADryRun(t *testing.T) {
	ctx := t.Context()
	untyped, namespace := fleetsOn(t)
	fleets := typed.For[*fleet](clustertest.Client(t), fleetResource).Namespace(namespace)
	spec := "{" + strings.Replace(byHand, `"selector":{}`, `"selector":{"matchLabels":{}}`, 1) + "}"
	for name, opts := range map[string]informers.Options{
		"plain": {}, "trimmed": {DropManagedFields: true}, "transformed": {Transform: func(metav1.Object) error { return nil }},
	} {
		must(untyped.Create(ctx, fleetWith(name, spec), rest.CreateOptions{}))
		obj := must(must(informers.Start(ctx, fleets, opts).Lister(ctx)).Namespace(namespace).Get(name))
		must(fleets.Patch(ctx, name, types.MergePatchType, []byte(`{"spec":{"template":{"spec":{"hostPID":false}}}}`),
			rest.PatchOptions{DryRun: []string{metav1.DryRunAll}}))
		obj.Labels = map[string]string{"a": "b"}
		require.EqualValues(t, 1, must(fleets.Update(ctx, obj, rest.UpdateOptions{})).Generation, name)
		require.JSONEq(t, spec, partOf(t, untyped, name, "spec"), name)
	}
}

func TestUpdateAddsTheTypesOwnZerosAndModifyOnlyThoseThatTheServerRequires(t *testing.T) {
	type gauge struct {
		metav1.TypeMeta   `json:",inline"`
		metav1.ObjectMeta `json:"metadata"`

		Spec struct {
			Every metav1.Duration `json:"every"`
			Size  int             `json:"size"`
			Spare int             `json:"spare"`
		} `json:"spec"`
	}
	clustertest.InstallCRD(t, clustertest.Config(t), `{metadata: {name: gauges.example.com}, spec: {group: example.com, scope: Namespaced,
  names: {kind: Gauge, plural: gauges}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties:
  {spec: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {size: {type: integer}, spare: {type: integer}}, x-kubernetes-validations:
  [{rule: "!has(self.size) || self.size < 2 || has(self.spare)", reason: FieldValueRequired}]}}}}}]}}`)
	client, tap := tapped(t, clustertest.Config(t))
	ctx, namespace := t.Context(), clustertest.Namespace(t)
	resource := typed.Resource{Group: "example.com", Version: "v1", Kind: "Gauge", Plural: "gauges", Namespaced: true}
	gauges := typed.For[*gauge](client, resource).Namespace(namespace)
	untyped := typed.For[*unstructured.Unstructured](clustertest.Client(t), resource).Namespace(namespace)
	for _, name := range []string{"updated", "modified"} {
		stored := withSpec(name, `{"every":"90m"}`)
		stored.SetKind("Gauge")
		must(untyped.Create(ctx, stored, rest.CreateOptions{}))
	}

	must(gauges.Update(ctx, must(gauges.Get(ctx, "updated", rest.GetOptions{})), rest.UpdateOptions{}))
	require.JSONEq(t, `{"every":"90m","size":0,"spare":0}`, partOf(t, untyped, "updated", "spec"))
	require.Equal(t, []string{"GET", "PUT"}, tap.take())

	for _, want := range []string{`{"every":"90m","size":1}`, `{"every":"90m","size":2,"spare":0}`} {
		must(gauges.Modify(ctx, "modified", func(obj *gauge) error { obj.Spec.Size++; return nil }, rest.UpdateOptions{}))
		require.JSONEq(t, want, partOf(t, untyped, "modified", "spec"))
	}
	require.Equal(t, []string{"GET", "PUT", "GET", "PUT", "PUT"}, tap.take())
}

func TestAFirstStatusOfZerosIsWritten(t *testing.T) {
	ctx, client := t.Context(), clustertest.Client(t)
	databases, untyped := databasesOn(t, client)
	must(untyped.Apply(ctx, withSpec("db", `{"secretName":"a","newer":"x"}`), owner))
	status := typed.Status[*database](typed.Bind[*database](client, databaseResource, databases.Collection().Namespace))
	must(status.UpdateStatus(ctx, must(databases.Get(ctx, "db", rest.GetOptions{})), rest.UpdateOptions{}))
	require.JSONEq(t, `{"readyReplicas":0}`, partOf(t, untyped, "db", "status"))
}

func TestASparseObjectIsCreatedAndAppliedAsItWasBuilt(t *testing.T) {
	ctx := t.Context()
	untyped, namespace := fleetsOn(t)
	fleets := typed.For[*fleet](clustertest.Client(t), fleetResource).Namespace(namespace)
	obj := &fleet{ObjectMeta: named("created"), Spec: &fleetPart{
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{}},
		Template: &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{
			{Name: "a"}, {Name: "b", Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"cpu": resource.Quantity{}}}},
		}}},
	}}
	must(fleets.Create(ctx, obj, rest.CreateOptions{}))
	obj.Name = "applied"
	must(fleets.Apply(ctx, obj, me))
	for _, name := range []string{"created", "applied"} {
		require.JSONEq(t, `{"selector":{"matchLabels":{}},"template":{"spec":{"containers":[{"name":"a"},{"name":"b","resources":{"limits":{"cpu":"0"}}}]}}}`,
			partOf(t, untyped, name, "spec"), name)
	}
}
