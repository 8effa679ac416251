package carry

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/codec/jsontags"
)

// place is what is known about one position in an object.
type place struct {
	parent   *place
	step     string       // from the parent, as in ".spec" or "[0]"
	goType   reflect.Type // nil if the type says nothing of this position
	inline   bool         // a struct field that is a struct, not a pointer to one
	upstream bool         // a field of a struct of Kubernetes
	mergeKey string       // from the field's tag
	// wanted is the caller's Go value here. It is invalid where JSON does not mirror that.
	wanted reflect.Value
	// owned returns this position's node in each manager's managedFields. The
	// server names a list's items there by their keys, which spares reading its schema.
	owned func() []map[string]any
}

func rootOf(goType reflect.Type, stored value) *place {
	return &place{goType: goType, owned: sync.OnceValue(func() (nodes []map[string]any) {
		var object struct {
			Metadata struct {
				ManagedFields []struct {
					Fields map[string]any `json:"fieldsV1"`
				} `json:"managedFields"`
			} `json:"metadata"`
		}
		_ = codec.UnmarshalJSON(stored, &object) // without them, keys are found in other ways
		for _, entry := range object.Metadata.ManagedFields {
			nodes = append(nodes, entry.Fields)
		}
		return nodes
	})}
}

func (p *place) path() string {
	if p.parent == nil {
		return ""
	}
	return strings.TrimPrefix(p.parent.path()+p.step, ".")
}

func (p *place) child(step string, goType reflect.Type, ownedName func() string) *place {
	return &place{parent: p, step: step, goType: goType, owned: func() (nodes []map[string]any) {
		name := ownedName()
		for _, node := range p.owned() {
			if node, ok := node[name].(map[string]any); ok {
				nodes = append(nodes, node)
			}
		}
		return nodes
	}}
}

func (p *place) member(name string) *place {
	f := jsontags.Member(p.goType, name)
	member := p.child("."+name, f.Type, func() string { return "f:" + name })
	member.inline, member.mergeKey = f.Index != nil && f.Type.Kind() == reflect.Struct, f.Tag.Get("patchMergeKey")
	member.upstream = f.Upstream
	switch v := p.plainWanted(); {
	case v.Kind() == reflect.Struct && f.Index != nil:
		member.wanted, _ = v.FieldByIndexErr(f.Index) // an embedded pointer may be nil
	case v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String:
		member.wanted = v.MapIndex(reflect.ValueOf(name).Convert(v.Type().Key()))
	}
	return member
}

// plainWanted is the wanted value behind its pointers, unless that has a JSON form of its own.
func (p *place) plainWanted() reflect.Value {
	v := p.wanted
	for v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	if !v.IsValid() || jsontags.SelfEncoding(v.Type()) || jsontags.SelfDecoding(v.Type()) {
		return reflect.Value{}
	}
	return v
}

// cleared reports whether the caller has set an empty list or map to nil, which omitempty hides.
func (p *place) cleared(stored value) bool {
	v := p.plainWanted()
	return (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.IsNil() && (stored.Kind() == '[' || stored.Kind() == '{')
}

func (p *place) item(index int, stored value) *place {
	return p.child("["+strconv.Itoa(index)+"]", jsontags.Item(p.goType), func() string {
		key, _ := keyOf(stored, p.serverKey())
		return "k:" + key
	})
}

// unknownField returns the path of a field in stored that the Go type lacks, or "".
func (p *place) unknownField(stored, seen value) string {
	if inner := codec.UnknownField(p.goType, stored, seen); inner != "" {
		return p.path() + inner
	}
	return ""
}

// firstUnknownField is unknownField for some items of a list.
func (p *place) firstUnknownField(among []int, stored, seen []value) string {
	for _, i := range among {
		if field := p.item(i, stored[i]).unknownField(stored[i], seen[i]); field != "" {
			return field
		}
	}
	return ""
}

// encodesItself reports whether the JSON here may have a shape of its own.
func (p *place) encodesItself() bool {
	return p.goType != nil && jsontags.SelfEncoding(jsontags.Indirect(p.goType))
}

// serverKey returns the members by which the server tells a list's items apart.
func (p *place) serverKey() []string {
	for _, node := range p.owned() {
		for name := range node {
			var key map[string]any
			if text, ok := strings.CutPrefix(name, "k:"); ok && codec.UnmarshalJSON([]byte(text), &key) == nil {
				return slices.Sorted(maps.Keys(key))
			}
		}
	}
	return nil
}
