package conformance

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/codec/jsontags"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

// TestWritesMeanWhatWasAskedForEveryKind grows each fixture at random, with
// zeros and empty values above all, for as long as the server finds it valid.
// SKIFF_TEST_EDITS sets how many edits are tried on each, and RAPID_SEED the seed.
func TestWritesMeanWhatWasAskedForEveryKind(t *testing.T) {
	seed, _ := strconv.ParseUint(os.Getenv("RAPID_SEED"), 10, 64)
	edits, err := strconv.Atoi(os.Getenv("SKIFF_TEST_EDITS"))
	if err != nil {
		edits = 20
	}
	cfg := clustertest.Launch(t, testcluster.Options{APIServerFlags: []string{"--feature-gates=AllAlpha=true,AllBeta=true"}}).Config()
	s := newSession(t, &tally{ran: map[operation]bool{}, listed: map[string]bool{}}, cfg, "")
	kinds := 0
	for i, r := range s.resources(t) {
		if !slices.Contains(r.verbs[""], "create") || !slices.Contains(r.verbs[""], "patch") {
			continue
		}
		kinds++
		t.Run(r.Resource+"."+r.Version+"."+r.Group, func(t *testing.T) {
			l := lifecycle{s, r, t}
			obj := l.grow(rand.New(rand.NewPCG(seed, uint64(i))), edits)
			t.Logf("%s", must(json.Marshal(obj)))
			l.compareApplyWithCreate(obj)
			l.shareAndLabel(obj)
		})
	}
	require.Greater(t, kinds, 70)
}

var dryRun = options{"dryRun": []string{metav1.DryRunAll}, "fieldManager": "first"}

func (l lifecycle) grow(random *rand.Rand, edits int) typed.Object {
	obj := l.fixture(l.op("", "create"))
	for range edits {
		var places []reflect.Value
		for f, v := range reflect.ValueOf(obj).Elem().Fields() {
			if !f.Anonymous && f.Name != "Status" {
				places = appendPlaces(places, v)
			}
		}
		if len(places) == 0 {
			break
		}
		place := places[random.IntN(len(places))]
		before := reflect.ValueOf(place.Interface())
		place.Set(randomValue(random, place.Type(), 2))
		if _, err := l.try(l.op("", "create"), arguments{body: obj, options: dryRun}); err != nil {
			place.Set(before)
		}
	}
	return obj
}

// appendPlaces adds the values in v that an edit may replace.
func appendPlaces(places []reflect.Value, v reflect.Value) []reflect.Value {
	switch kind := v.Kind(); {
	case jsontags.SelfEncoding(v.Type()) || v.Type() == reflect.TypeFor[metav1.ObjectMeta]() || kind == reflect.Interface:
		return places
	case kind == reflect.Struct:
		for f, field := range v.Fields() {
			if f.Name != "Name" { // no apply can hold a list's item without its key
				places = appendPlaces(places, field)
			}
		}
		return places
	case kind == reflect.Pointer && !v.IsNil():
		return appendPlaces(places, v.Elem())
	case kind == reflect.Slice && v.Len() > 0 && v.Type().Elem().Kind() == reflect.Struct:
		return appendPlaces(places, v.Index(0))
	}
	return append(places, v)
}

// randomValue returns a value that is empty, or has little more than its required fields.
func randomValue(random *rand.Rand, t reflect.Type, depth int) reflect.Value {
	v := reflect.New(t).Elem()
	empty := depth == 0 || random.IntN(2) == 0
	switch kind := t.Kind(); {
	case jsontags.SelfEncoding(t):
	case t == reflect.TypeFor[*metav1.Time](), t == reflect.TypeFor[*metav1.MicroTime](): // JSON cannot tell zero from nil
	case kind == reflect.Pointer:
		v.Set(randomValue(random, t.Elem(), depth).Addr())
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(t))
		if !empty {
			v.SetMapIndex(reflect.ValueOf("a").Convert(t.Key()), randomValue(random, t.Elem(), 0))
		}
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(t, 0, 1))
		if !empty {
			v.Set(reflect.Append(v, randomValue(random, t.Elem(), depth)))
		}
	case kind == reflect.Struct && depth > 0:
		for _, f := range jsontags.Fields(t) {
			switch field := v.FieldByIndex(f.Index); {
			case f.Type.Kind() == reflect.String && (!f.OmitEmpty || f.Member == "name"):
				field.SetString("a")
			case random.IntN(4) == 0:
				field.Set(randomValue(random, f.Type, depth-1))
			}
		}
	case empty:
	case kind == reflect.String:
		v.SetString("a")
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(1)
	}
	return v
}

// chosen matches what a server picks anew for each object.
var chosen = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\dT[\d:.]+Z|kube-api-access-\w+|10(\.\d+){3}`)

func (l lifecycle) compareApplyWithCreate(obj typed.Object) {
	var results []any
	for _, verb := range []string{"create", "apply"} {
		result := l.object(l.op("", verb), arguments{body: obj, options: dryRun})
		result.SetManagedFields(nil)
		results = append(results, tree(json.RawMessage(chosen.ReplaceAll(must(json.Marshal(result)), nil))))
	}
	require.Empty(l.t, cmp.Diff(results[0], results[1]), "-created +applied")
}

func (l lifecycle) shareAndLabel(obj typed.Object) {
	t, name := l.t, obj.GetName()
	l.do(l.op("", "create"), arguments{body: obj, options: options{"fieldManager": "first"}})
	defer func() {
		l.do(l.op("", "delete"), arguments{name: name})
		if l.kind != "Namespace" { // no controller ends one, and no other version needs its name
			l.awaitEnd(name)
		}
	}()
	for _, manager := range []string{"second", "third"} {
		_, err := l.try(l.op("", "apply"), arguments{body: obj, options: options{"fieldManager": manager}})
		require.NoError(t, err, "an equal object of the %s manager", manager)
	}

	before := l.asStored(name, "")
	label := reflect.New(reflect.TypeOf(obj).Elem()).Interface().(typed.Object)
	label.SetName(name)
	label.SetLabels(map[string]string{"applied": "yes"})
	l.do(l.op("", "apply"), arguments{body: label, options: options{"fieldManager": "applied", "force": true}})
	require.Empty(t, cmp.Diff(before, l.asStored(name, "applied")), "-before +after a forced Apply of a label")

	before = l.asStored(name, "")
	modify := findCall(t, l.cs, l.op("", "modify"), l.namespace).method
	change := reflect.MakeFunc(modify.Type().In(2), func(in []reflect.Value) []reflect.Value {
		in[0].Interface().(typed.Object).GetLabels()["modified"] = "yes"
		return []reflect.Value{reflect.Zero(reflect.TypeFor[error]())}
	})
	out := modify.Call([]reflect.Value{reflect.ValueOf(t.Context()), reflect.ValueOf(name), change, reflect.ValueOf(rest.UpdateOptions{FieldManager: "modified"})})
	require.Nil(t, out[1].Interface())
	require.Empty(t, cmp.Diff(before, l.asStored(name, "modified")), "-before +after a Modify of a label")
}

// asStored returns an object as the server has it, less what a write of a label
// by a manager of the same name must change, and what the server's own controllers write.
func (l lifecycle) asStored(name, label string) map[string]any {
	resource := typed.Resource{Group: l.Group, Version: l.Version, Kind: l.kind, Plural: l.Resource, Namespaced: l.namespaced}
	client := l.cs.Dynamic().Resource(resource)
	if l.namespaced {
		client = client.Namespace(l.namespace)
	}
	obj := must(client.Get(l.t.Context(), name, rest.GetOptions{}))
	if label != "" {
		require.Equal(l.t, "yes", obj.GetLabels()[label])
		unstructured.RemoveNestedField(obj.Object, "metadata", "labels", label)
	}
	obj.SetResourceVersion("")
	obj.SetGeneration(0) // some kinds raise it although their stored content is the same
	obj.SetManagedFields(slices.DeleteFunc(obj.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		if entry.Manager == label {
			require.JSONEq(l.t, `{"f:metadata":{"f:labels":{"f:`+label+`":{}}}}`, string(must(entry.FieldsV1.MarshalJSON())))
		}
		return entry.Manager == label || entry.Subresource == "status"
	}))
	switch l.kind {
	case "APIService", "CustomResourceDefinition", "FlowSchema":
		delete(obj.Object, "status")
	}
	return obj.Object
}
