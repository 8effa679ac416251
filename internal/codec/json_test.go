package codec

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	apitypes "k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	apiextensionsv1 "github.com/kubeskiff/skiff/apis/apiextensions/v1"
	"github.com/kubeskiff/skiff/internal/codec/jsontags"
	"github.com/kubeskiff/skiff/internal/codec/pb"
	"github.com/kubeskiff/skiff/internal/testing/samples"
	"github.com/kubeskiff/skiff/internal/testing/testdata/misspelt"
)

func TestAnyStructHasTheValuesThatKubernetesGivesIt(t *testing.T) {
	decoded := map[jsontags.Fit]int{}
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			goType := samples.Struct(t)
			data := []byte(samples.Document(t, goType))
			want, plain, noticing := reflect.New(goType).Interface(), reflect.New(goType).Interface(), reflect.New(goType).Interface()
			wantErr := kjson.UnmarshalCaseSensitivePreserveInts(data, want)
			form := TypeOf(reflect.TypeOf(want)).json()
			_, noticingErr := form.decodeObject(data, noticing, Lacks|Respells)
			if wantErr != nil { // only the second try, for formats that servers store, may accept more
				require.True(t, form.fit == jsontags.Irregular || jsonv2.Unmarshal(data, plain, form.lenient) != nil, "%s into %s: %v", data, goType, wantErr)
				continue
			}
			require.NoError(t, errors.Join(UnmarshalJSON(data, plain), noticingErr), "%s into %s", data, goType)
			decoded[form.fit]++
			require.Equal(t, want, plain, "%s", data)
			require.Equal(t, want, noticing, "%s", data)

			wantJSON, wantErr := json.Marshal(want)
			got, err := MarshalJSON(want)
			require.Equal(t, wantErr == nil, err == nil, "%s: %v, and upstream: %v", goType, err, wantErr)
			require.Equal(t, string(wantJSON), string(got), "%s", goType)
		}
	})
	require.Greater(t, min(decoded[jsontags.Regular], decoded[jsontags.Sloppy], decoded[jsontags.Irregular]), 20, "each decoder must be tried")
}

func TestKubernetesOwnTypesTakeTheFastDecoder(t *testing.T) {
	for _, kind := range append(upstreamKinds(), reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]()) {
		assert.Equal(t, jsontags.Regular, jsontags.FitOf(kind), kindName(kind))
		if _, isObject := reflect.New(kind).Interface().(Object); isObject {
			assert.NoError(t, TypeOf(reflect.PointerTo(kind)).Err())
		}
	}
}

// holding is an object whose spec has any type.
type holding[T any] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec T `json:"spec"`
}

func TestATypeThatCannotWorkSaysWhy(t *testing.T) {
	type untagged struct {
		metav1.TypeMeta
		metav1.ObjectMeta
	}
	type byPointer struct {
		*metav1.TypeMeta
		metav1.ObjectMeta `json:"metadata"`
	}
	for goType, want := range map[reflect.Type]string{
		reflect.TypeFor[Object]():                    "pointer to a struct",
		reflect.TypeFor[*untagged]():                 `json:"metadata"`,
		reflect.TypeFor[*byPointer]():                "by value",
		reflect.TypeFor[*holding[chan int]]():        "its field Spec is a chan int",
		reflect.TypeFor[*holding[fmt.Stringer]]():    "its field Spec is a fmt.Stringer",
		reflect.TypeFor[*holding[map[float64]int]](): "no JSON form",
	} {
		assert.ErrorContains(t, TypeOf(goType).Err(), want)
	}
	assert.NoError(t, TypeOf(reflect.TypeFor[*holding[struct{ Hook func() }]]()).Err(), "no server sends a member named Hook")
	assert.NoError(t, TypeOf(reflect.TypeFor[*unstructured.Unstructured]()).Err())
}

// schedule decodes itself, as a type with defaults does.
type schedule struct {
	Every string `json:"every,omitempty"`
}

func (s *schedule) UnmarshalJSON(data []byte) error {
	type plain schedule
	return json.Unmarshal(data, (*plain)(s))
}

type quoted struct {
	Size int      `json:"size,string"`
	When schedule `json:"when"`
}

func lacks(t *Type, id Identity) bool { return t.MayLose(id)&Lacks != 0 }

func TestUnknownFieldsAreNoticedAtAnyDepth(t *testing.T) {
	for i, c := range []struct {
		obj  Object
		spec string
		want bool
	}{
		{&corev1.Pod{}, `{"containers":[{"newer":1,"name":"app"}]}`, true},
		{&corev1.Pod{}, `{"containers":[{"name":"app"}]}`, false},
		{&holding[[]*schedule]{}, `[null,{"every":"1h","newer":false}]`, true},
		{&holding[[]*schedule]{}, `[null,{"every":""}]`, false},
		{&holding[[]*schedule]{}, `[{"every":"\":{["}, { "\u0065very" : "" }]`, false},
		{&holding[quoted]{}, `{"newer":1}`, true},
		{&holding[quoted]{}, `{"when":{"newer":1}}`, true},
		{&holding[quoted]{}, `{"size":"1","when":{"every":"1h"}}`, false},
		{&holding[misspelt.Sized[schedule]]{}, `{"newer":1}`, true},
		{&holding[misspelt.Sized[schedule]]{}, `{"when":{"newer":1}}`, true},
		{&holding[misspelt.Sized[schedule]]{}, `{"size":1,"when":{"every":"1h"}}`, false},
		{&holding[apiextensionsv1.JSONSchemaProps]{}, `{"items":{"additionalProperties":{"newer":1}}}`, true},
		{&holding[apiextensionsv1.JSONSchemaProps]{}, `{"items":{"default":{"a":1},"additionalProperties":false}}`, false},
	} {
		id, goType := Identity{Name: fmt.Sprint("noticed-", i)}, TypeOf(reflect.TypeOf(c.obj))
		require.NoError(t, goType.Check(Wire{Data: fmt.Appendf(nil, `{"metadata":{"name":%q},"spec":%s}`, id.Name, c.spec)}))
		assert.Equal(t, c.want, lacks(goType, id), c.spec)
	}

	spec := pb.AppendField(nil, 2, pb.AppendField(nil, 2, pb.AppendField(nil, 900, "newer")))
	for name, read := range map[string]func(Wire) error{"checked": podType.Check, "read": func(w Wire) error { return podType.Read(w, &corev1.Pod{}) }} {
		metadata := must((&metav1.ObjectMeta{Namespace: "web", Name: name, UID: "of-pod"}).Marshal())
		require.NoError(t, read(Wire{Data: append(pb.AppendField(nil, 1, metadata), spec...), Protobuf: true}))
		assert.True(t, lacks(podType, Identity{Namespace: "web", Name: name}), name)
		assert.True(t, lacks(podType, Identity{UID: "of-pod"}), name)
		assert.False(t, lacks(podType, Identity{Namespace: "web", Name: name, UID: "another"}), name)
	}
}

func TestASlimTypeMissesNoObjectAndBlamesNoOther(t *testing.T) {
	slim := TypeOf(reflect.TypeFor[*holding[[]struct{}]]())
	read := func(prefix, spec string, count int) (noted int) {
		for i := range count {
			id := Identity{Name: fmt.Sprint(prefix, i)}
			require.NoError(t, slim.Check(Wire{Data: fmt.Appendf(nil, `{"metadata":{"name":%q,"uid":%[1]q},"spec":%s}`, id.Name, spec)}))
			if lacks(slim, id) {
				noted++
			}
		}
		return noted
	}
	require.Equal(t, 10_000, read("full-", `[{},{"newer":1}]`, 10_000))
	require.Equal(t, 2, read("other-", `[{"other":1}]`, 2))
	require.Zero(t, read("empty-", `[{},{}]`, 10_000))
}

func TestBrokenJSONIsAnErrorAfterAnUnknownFieldToo(t *testing.T) {
	slim := TypeOf(reflect.TypeFor[*holding[[1]struct{}]]())
	const whole = `{"metadata":{"name":"a\\"},"spec" : [{"newer":1}]}`
	for i := range len(whole) {
		for _, broken := range []string{whole[:i], whole[:i] + "x:}"} {
			require.NoError(t, slim.Check(Wire{Data: []byte(whole)}))
			require.Error(t, slim.Check(Wire{Data: []byte(broken)}), broken)
		}
	}
}

func TestNoObjectIsForgottenWhenMemoryIsFull(t *testing.T) {
	var set objectSet
	const count = 100_000
	for i := range count {
		set.add(Identity{Namespace: "web", Name: fmt.Sprint("name-", i), UID: apitypes.UID(fmt.Sprint("uid-", i))}, everyVersion)
	}
	var forgotten, blamed int
	for i := range count {
		if !set.has(Identity{Namespace: "web", Name: fmt.Sprint("name-", i)}, 1) || !set.has(Identity{UID: apitypes.UID(fmt.Sprint("uid-", i))}, 1) {
			forgotten++
		}
		if set.has(Identity{Name: fmt.Sprint("other-", i)}, 1) {
			blamed++
		}
	}
	require.Zero(t, forgotten)
	require.Less(t, blamed, count/500)
	require.Len(t, set.exact, maxExact)
}

func TestYAMLParsersFindTheSameValuesInRespeltJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.MapOf(samples.Text(), samples.Text()).Draw(t, "members")
		for _, data := range [][]byte{must(MarshalJSON(want)), must(json.Marshal(want))} {
			got := map[string]string{}
			require.NoError(t, yaml.Unmarshal(JSONAsYAML(data), &got))
			require.Equal(t, want, got)
		}
	})
	var got []string
	require.NoError(t, yaml.Unmarshal(JSONAsYAML([]byte(`["a\/b","\ud83d\ude00","\\u"]`)), &got))
	require.Equal(t, "a/b 😀 \\u", strings.Join(got, " "))
}
