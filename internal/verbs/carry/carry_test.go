package carry

import (
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/kubeskiff/skiff/internal/codec"
)

// TestMain makes runs repeatable. Pass -rapid.seed=0 to explore.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

// older is a Go type that lacks the member "new" everywhere.
type older struct {
	Metadata map[string]any  `json:"metadata,omitempty"`
	Enabled  bool            `json:"enabled,omitempty"`
	Pointer  *item           `json:"pointer,omitempty"`
	Value    item            `json:"value,omitzero"`
	ByName   map[string]item `json:"byName,omitempty"`
	Keyed    []item          `json:"keyed,omitempty" patchMergeKey:"id"`
	Plain    []item          `json:"plain,omitempty"`
}

type item struct {
	ID       string `json:"id,omitempty"`
	Name     string `json:"name,omitempty"`
	Protocol string `json:"protocol,omitempty"`
	Size     int    `json:"size,omitempty"`
	Inner    []item `json:"inner,omitempty" patchMergeKey:"id"`
}

func parse[T any](t *testing.T, text string) (value T) {
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	require.NoError(t, codec.UnmarshalJSON(data, &value))
	return value
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func convert(from, into any) error { return codec.UnmarshalJSON(must(codec.MarshalJSON(from)), into) }

// over updates stored to wanted.
func over(stored map[string]any, wanted *older) ([]byte, error) {
	var seen older
	if err := convert(stored, &seen); err != nil {
		return nil, err
	}
	return Over(must(codec.MarshalJSON(stored)), must(codec.MarshalJSON(&seen)), must(codec.MarshalJSON(wanted)), reflect.ValueOf(wanted), Everything)
}

func TestUnknownFieldsStayWhereTheyWere(t *testing.T) {
	const serverKeys = `metadata: {managedFields: [{fieldsV1: {"f:plain": {'k:{"id":"a","protocol":"TCP"}': {}}}}]}, `
	for _, c := range []struct{ name, stored, wanted, want string }{
		{"top level", `new: 9007199254740993`, `enabled: true`, `enabled: true, new: 9007199254740993`},
		{"false under omitempty", `enabled: false`, `value: {size: 1}`, `enabled: false, value: {size: 1}`},
		{"known field cleared", `enabled: true, new: 1`, ``, `new: 1`},
		{"pointer edited", `pointer: {size: 1, new: 1}`, `pointer: {}`, `pointer: {new: 1}`},
		{"pointer removed", `pointer: {new: 1}, new: 2`, ``, `new: 2`},
		{"struct emptied", `value: {size: 1, new: 1}`, ``, `value: {new: 1}`},
		{"struct filled", `value: {new: 1}`, `value: {size: 1}`, `value: {size: 1, new: 1}`},
		{"map", `byName: {a: {new: 1}, b: {new: 2}}`, `byName: {b: {size: 1}, c: {}}`, `byName: {b: {size: 1, new: 2}, c: {}}`},
		{"merge key", `keyed: [{id: a, new: 1}, {id: b, new: 2}]`, `keyed: [{id: b, size: 1}, {id: c}]`, `keyed: [{id: b, size: 1, new: 2}, {id: c}]`},
		{"name", `plain: [{name: a, new: 1}, {name: b, new: 2}]`, `plain: [{name: b, size: 1}]`, `plain: [{name: b, size: 1, new: 2}]`},
		{"content", `plain: [{size: 1, new: 1}, {size: 2, new: 2}, {size: 3}]`, `plain: [{size: 2}, {size: 4}, {size: 1}]`, `plain: [{size: 2, new: 2}, {size: 4}, {size: 1, new: 1}]`},
		{"twins", `plain: [{new: 1}, {new: 2}]`, `plain: [{size: 1}, {}, {}]`, `plain: [{size: 1}, {new: 1}, {new: 2}]`},
		{"known zero", `plain: [{id: a, size: 0}], new: 1`, `plain: [{id: b}]`, `plain: [{id: b}], new: 1`},
		{
			"the server's key", serverKeys + `plain: [{id: a, protocol: UDP, new: 1}, {id: a, protocol: TCP, new: 2}]`,
			serverKeys + `plain: [{id: a, size: 1}]`, serverKeys + `plain: [{id: a, size: 1, new: 2}]`,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			body, err := over(parse[map[string]any](t, "{"+c.stored+"}"), parse[*older](t, "{"+c.wanted+"}"))
			require.NoError(t, err)
			require.Equal(t, parse[map[string]any](t, "{"+c.want+"}"), parse[map[string]any](t, string(body)))
		})
	}
}

func TestWhatWasNotChangedKeepsItsSpelling(t *testing.T) {
	type limit struct {
		CPU    resource.Quantity `json:"cpu"`
		Weight int               `json:"weight"`
	}
	type spec struct {
		Every    metav1.Duration      `json:"every"`
		Selector metav1.LabelSelector `json:"selector"`
		Optional *int                 `json:"optional,omitempty"`
		Ready    int                  `json:"ready"`
		Limits   []limit              `json:"limits"`
		Size     int                  `json:"size"`
	}
	const stored = `{"every":"1h","limits":[{"cpu":100,"weight":1},{"cpu":"0.5","weight":2}],"optional":null,"selector":{"matchLabels":{}},"size":1}`
	var obj spec
	require.NoError(t, codec.UnmarshalJSON([]byte(stored), &obj))
	seen := must(codec.MarshalJSON(&obj))
	obj.Size, obj.Limits[1].Weight = 2, 3
	wanted := must(codec.MarshalJSON(&obj))

	want := strings.NewReplacer(`"size":1`, `"size":2`, `"weight":2`, `"weight":3`).Replace(stored)
	require.Equal(t, want, string(must(Over([]byte(stored), seen, wanted, reflect.ValueOf(&obj), Changes))))
	want = strings.Replace(want, `"selector"`, `"ready":0,"selector"`, 1)
	require.Equal(t, want, string(must(Over([]byte(stored), seen, wanted, reflect.ValueOf(&obj), Everything))))
}

func TestAFieldWithNoClearPlaceIsNamed(t *testing.T) {
	for _, c := range []struct{ stored, wanted, want string }{
		{`plain: [{size: 1, new: false}]`, `plain: [{size: 2}]`, "plain[0].new"},
		{`plain: [{size: 1, inner: [{new: 1}]}]`, `plain: [{size: 2, inner: [{}]}]`, "plain[0].inner[0].new"},
		{`plain: [{}, {new: 1}]`, `plain: [{}]`, "plain[1].new"},
		{`plain: [{new: 1}]`, `plain: [{}, {}]`, "plain[0].new"},
		{`keyed: [{id: a, new: 1}]`, `keyed: [{id: a, size: 1}, {id: a, size: 2}]`, "keyed[0].new"},
	} {
		_, err := over(parse[map[string]any](t, c.stored), parse[*older](t, c.wanted))
		assert.ErrorContains(t, err, "field "+c.want+",", c.stored)
	}
}

// newer is an item as the server knows it. Editing a list of them shows where
// each unknown field belongs.
type newer struct {
	ID    string  `json:"id,omitempty"`
	Size  int     `json:"size,omitempty"`
	Inner []newer `json:"inner,omitempty"`
	New   int     `json:"new,omitempty"`
}

// history draws lists and edits. No new or edited item looks like an earlier
// one, since nothing could tell those two apart.
type history struct {
	t      *rapid.T
	serial int
	edited bool // or replaced, in a list without keys
}

func (h *history) next() int { h.serial++; return h.serial }

func (h *history) item(keyed bool) newer {
	if keyed {
		return newer{ID: fmt.Sprint(h.next())}
	}
	return newer{Size: h.next()}
}

func (h *history) list(keyed bool, depth int) (list []newer) {
	for range rapid.IntRange(0, 2*depth).Draw(h.t, "length") {
		item := h.item(keyed)
		if rapid.Bool().Draw(h.t, "has a new field") {
			item.New = h.next()
		}
		item.Inner = h.list(true, depth-1)
		list = append(list, item)
	}
	return list
}

func (h *history) edit(list []newer, keyed bool) (edited []newer) {
	var removed, inserted bool
	for _, item := range list {
		switch rapid.IntRange(0, 5).Draw(h.t, "edit") {
		case 0:
			removed = true
			continue
		case 1:
			edited, inserted = append(edited, h.item(keyed)), true
		case 2:
			item.Size, item.Inner = h.next(), h.edit(item.Inner, true)
			removed, inserted = true, true
		}
		edited = append(edited, item)
	}
	h.edited = h.edited || !keyed && removed && inserted
	return slices.Clip(rapid.Permutation(edited).Draw(h.t, "order"))
}

func TestAnUnknownFieldIsNeverLostOrMoved(t *testing.T) {
	type object struct {
		Keyed []newer `json:"keyed,omitempty"`
		Plain []newer `json:"plain,omitempty"`
	}
	rapid.Check(t, func(t *rapid.T) {
		h := &history{t: t}
		before := object{h.list(true, 3), h.list(false, 2)}
		after := object{h.edit(before.Keyed, true), h.edit(before.Plain, false)}
		var (
			stored map[string]any
			wanted older
			got    object
		)
		require.NoError(t, convert(before, &stored))
		require.NoError(t, convert(after, &wanted))

		body, err := over(stored, &wanted)
		if err != nil {
			require.True(t, h.edited, "only an edit in a list without keys may be refused: %v", err)
			require.ErrorContains(t, err, "field plain[")
			return
		}
		require.NoError(t, codec.UnmarshalJSON(body, &got))
		require.Equal(t, string(must(codec.MarshalJSON(after))), string(must(codec.MarshalJSON(got))))
	})
}
