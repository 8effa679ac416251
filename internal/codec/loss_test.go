package codec

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apitypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeskiff/skiff/apis/extra"
)

type sparse[T any] struct {
	metav1.TypeMeta   `json:",inline" skiff:"sparse"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   T `json:"spec"`
	Status struct {
		Ready int `json:"ready"`
	} `json:"status"`
}

// open has the methods that skiffgen writes for a struct that keeps other members.
type open struct {
	CPU   *resource.Quantity `json:"cpu,omitempty"`
	Extra extra.Fields       `json:"-"`
}

func (o *open) UnmarshalJSON(data []byte) error { return extra.Unmarshal(data, o) }

func (o *open) UnmarshalJSONFrom(dec *extra.Decoder) error {
	type fields open
	return extra.Decode(dec, (*fields)(o), &o.Extra, "cpu")
}

func TestAValueThatWouldBeWrittenDifferentlyIsNoticed(t *testing.T) {
	for _, c := range []struct {
		obj             Object
		same, respelled []string
	}{
		{&holding[metav1.Time]{}, []string{`"2026-02-03T04:05:06Z"`, `null`},
			[]string{`"2026-02-03T04:05:06.5Z"`, `"2026-02-03T04:05:06+01:00"`, `"0001-01-01T00:00:00Z"`}},
		{&holding[metav1.Duration]{}, []string{`"1h30m0s"`, `"1\u00b5s"`}, []string{`"90m"`}},
		{&holding[corev1.ResourceList]{}, []string{`{"cpu":"250m"}`, `{}`}, []string{`{"cpu":"1000m"}`, `{"cpu":1}`, `{"cpu":null}`}},
		{&holding[[]intstr.IntOrString]{}, []string{`[80,"80",""]`}, []string{`[null]`}},
		{&holding[runtime.RawExtension]{}, []string{`{"b":null,"a":[]}`, `"\u003c"`}, nil},
		{&holding[map[string]any]{}, []string{`{"a":null,"b":{}}`}, nil},
		{&holding[[]string]{}, []string{`[]`, `[""]`, `null`}, []string{`[null]`}},
		{&holding[corev1.Container]{}, []string{`{"name":"","resources":{}}`},
			[]string{`{"name":"a"}`, `{"resources":{}}`, `{"name":"a","resources":{},"tty":false}`, `{"args":[],"name":"a","resources":{}}`}},
		{&sparse[corev1.Container]{}, []string{`{"name":"a"}`, `{"args":[],"name":"a","resources":{"limits":{}}}`},
			[]string{`{"name":"a","resources":{}}`, `{"name":"a","image":""}`, `{"name":"a","securityContext":null}`}},
		{&holding[corev1.PodCondition]{}, []string{`{"status":"","type":""}`, `{"lastProbeTime":null,"status":"","type":""}`}, nil},
		{&sparse[open]{}, []string{`{"cpu":null,"other":[1]}`, `{"cpu":"1"}`}, []string{`{"cpu":"1000m","other":1}`}},
	} {
		goType := TypeOf(reflect.TypeOf(c.obj))
		for want, specs := range map[Loss][]string{0: c.same, Respells: c.respelled} {
			for _, spec := range specs {
				data := fmt.Appendf(nil, `{"metadata":{"name":"a","labels":{}},"spec":%s}`, spec)
				got, library := goType.New(), goType.New()
				assert.Equal(t, want, must(goType.json().decodeObject(data, got, goType.sought())), "%s as %T", spec, c.obj)
				require.NoError(t, UnmarshalJSON(data, library))
				assert.Equal(t, library, got, spec)
			}
		}
	}
}

func TestRespellingIsRememberedByPartAndVersion(t *testing.T) {
	goType := TypeOf(reflect.TypeFor[*sparse[metav1.Duration]]())
	read := func(version, rest string) Identity {
		const object = `{"apiVersion":"a/v1","metadata":{"name":"a","uid":"1","resourceVersion":%q}%s}`
		require.NoError(t, goType.Check(Wire{Data: fmt.Appendf(nil, object, version, rest)}))
		return Identity{Name: "a", UID: "1", Version: version}
	}
	first, second, third := read("8", `,"spec":"1s","status":{"ready":null}`), read("9", `,"spec":"60s"`), read("10", `,"spec":"1s"`)
	require.NotZero(t, goType.MayLose(first)&RespellsStatus)
	require.Equal(t, Respells, goType.MayLose(second))
	require.Zero(t, goType.MayLose(third))
	require.Contains(t, string(goType.Stored(first, "a/v1")), `"status":{"ready":null}`)
	require.Nil(t, goType.Stored(first, "a/v2"))
}

func TestOnlyTheLastRespelledObjectsAreKept(t *testing.T) {
	goType, padding := TypeOf(reflect.TypeFor[*holding[map[string]metav1.Duration]]()), strings.Repeat("x", maxRecentSize/10)
	ids := make([]Identity, 30)
	for i := range ids {
		ids[i] = Identity{UID: apitypes.UID(fmt.Sprint(i))}
		require.NoError(t, goType.Check(Wire{Data: fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{%q:"1h"}}`, ids[i].UID, padding)}))
	}
	for i, id := range ids {
		require.Equal(t, Respells, goType.MayLose(id))
		if i < 10 || i > 20 {
			require.Equal(t, i > 20, goType.Stored(id, "") != nil, i)
		}
	}
}
