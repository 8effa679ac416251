package samples

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"
)

// These have shapes that reflect.StructOf cannot make.
type (
	anything any
	hidden   struct {
		A int `json:"a"`
	}
	embedsHidden  struct{ hidden }
	embedsPointer struct {
		*hidden
		B int `json:"b"`
	}
	embedsScalar struct{ time.Month }
	embedsTwo    struct {
		metav1.Time
		metav1.Duration
	}
	onlyPrivate struct{ _ int }
)

var leaves = []any{
	"", 0, int32(0), uint8(0), 0.0, float32(0), false, []byte{}, [2]int{}, [2]byte{}, map[int]string{}, map[netip.Addr]int{},
	new(any), new(anything), json.Number(""), json.RawMessage{}, time.Second, time.Time{}, netip.Addr{}, struct{}{},
	metav1.Time{}, metav1.Duration{}, resource.Quantity{}, intstr.IntOrString{}, runtime.RawExtension{},
	embedsHidden{}, embedsPointer{}, embedsScalar{}, embedsTwo{}, onlyPrivate{}, struct{ metav1.Duration }{},
}

var (
	usualNames   = []string{"a", "b", "c", "d", "e", "f", "A", "a-b", "é", "a b", "a.b/c", ""}
	oddNames     = []string{"-", "'a'", `a\b`, `"a"`, "a'", "a\u00a0", "☃"}
	usualOptions = []string{"", "", ",omitempty", ",omitzero", ",omitempty,omitzero", ",inline", ",required"}
	oddOptions   = []string{
		",", ", omitempty", ",omitempty ", ",omitEmpty", ",omit_empty", ",omitempty,omitempty", ",inline,omitempty", ",string",
		",string,omitempty", ",embed", ",unknown", ",case:ignore", ",format:RFC3339", ",patchStrategy=merge",
	}
)

// Struct draws a struct type, with the tags and shapes that people write and
// many that they write by mistake.
func Struct(t *rapid.T) reflect.Type {
	return shapes{t, rapid.Bool().Draw(t, "odd tags")}.structure(2)
}

type shapes struct {
	*rapid.T
	odd bool
}

func (s shapes) pick(usual, odd []string) string {
	if s.odd && rapid.IntRange(0, 3).Draw(s.T, "odd") == 0 {
		usual = odd
	}
	return rapid.SampledFrom(usual).Draw(s.T, "tag")
}

func (s shapes) structure(depth int) reflect.Type {
	var fields []reflect.StructField
	for i := range rapid.IntRange(1, 3).Draw(s.T, "fields") {
		f, name := reflect.StructField{Name: string(rune('A' + i))}, ""
		if depth > 0 && rapid.IntRange(0, 4).Draw(s.T, "embedded") == 0 {
			f.Anonymous, f.Type = true, s.structure(depth-1)
		} else {
			f.Type, name = s.value(depth), s.pick(usualNames, oddNames)
		}
		f.Tag = reflect.StructTag(fmt.Sprintf("json:%q", name+s.pick(usualOptions, oddOptions)))
		fields = append(fields, f)
	}
	return reflect.StructOf(fields)
}

func (s shapes) value(depth int) reflect.Type {
	switch shape := rapid.IntRange(0, 7).Draw(s.T, "shape"); {
	case depth == 0 || shape < 4:
		leaf := reflect.TypeOf(rapid.SampledFrom(leaves).Draw(s.T, "leaf"))
		if leaf.Kind() == reflect.Pointer {
			return leaf.Elem()
		}
		return leaf
	case shape == 4:
		return reflect.PointerTo(s.value(depth - 1))
	case shape == 5:
		return reflect.SliceOf(s.value(depth - 1))
	case shape == 6:
		return reflect.MapOf(reflect.TypeFor[string](), s.value(depth-1))
	}
	return s.structure(depth - 1)
}

var scalars = []string{
	`0`, `1`, `-1`, `1.0`, `1.5`, `1e3`, `300`, `9007199254740993`, `true`, `false`, `null`, `""`, `"1"`, `"true"`, `"\"a\""`, `"1h"`, `"YQ=="`,
	`"2024-05-06T07:08:09Z"`, `"192.0.2.1"`, `[]`, `[1]`, `[1,2,3]`, `{}`, `{"a":1}`, `{"1":"a"}`, `{"192.0.2.1":1}`, `{"b":2,"Month":3}`,
}

// Document draws JSON that mostly fits a type from Struct.
func Document(t *rapid.T, goType reflect.Type) string {
	kind := goType.Kind()
	switch {
	case rapid.IntRange(0, 15).Draw(t, "stray") == 15:
		return rapid.SampledFrom(scalars).Draw(t, "value")
	case kind == reflect.Pointer:
		return Document(t, goType.Elem())
	case kind == reflect.Slice && goType.Elem().Kind() != reflect.Uint8:
		return "[" + Document(t, goType.Elem()) + "]"
	case kind == reflect.Map && goType.Key().Kind() == reflect.String:
		return `{"k":` + Document(t, goType.Elem()) + "}"
	case kind == reflect.Struct && goType.Name() == "" && goType.NumMethod() == 0:
		return "{" + strings.Join(members(t, goType), ",") + "}"
	}
	var fitting []string
	for _, scalar := range scalars {
		if json.Unmarshal([]byte(scalar), reflect.New(goType).Interface()) == nil {
			fitting = append(fitting, scalar)
		}
	}
	return rapid.SampledFrom(fitting).Draw(t, "value")
}

func members(t *rapid.T, goType reflect.Type) (all []string) {
	for f := range goType.Fields() {
		if f.Anonymous && f.Type.Name() == "" {
			all = append(all, members(t, f.Type)...)
			continue
		}
		tagged, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		name, _ := json.Marshal(rapid.SampledFrom([]string{tagged, tagged, f.Name, strings.ToUpper(tagged)}).Draw(t, "name"))
		all = append(all, string(name)+":"+Document(t, f.Type))
	}
	return all
}
