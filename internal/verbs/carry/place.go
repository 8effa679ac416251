package carry

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/codec/jsontags"
)

// place is what is known about one position in an object.
type place struct {
	steps    []string
	goType   reflect.Type // without pointers; nil if the type says nothing of this position
	inline   bool         // a struct field that is a struct, not a pointer to one
	mergeKey string       // from the field's tag
	// owned holds this position's node in each manager's managedFields. The
	// server names a list's items there by their keys, which spares reading its schema.
	owned []map[string]any
}

func rootOf(goType reflect.Type, stored map[string]any) place {
	root := place{goType: goType}
	managers, _, _ := unstructured.NestedFieldNoCopy(stored, "metadata", "managedFields")
	entries, _ := managers.([]any)
	for _, entry := range entries {
		entry, _ := entry.(map[string]any)
		if fields, ok := entry["fieldsV1"].(map[string]any); ok {
			root.owned = append(root.owned, fields)
		}
	}
	return root
}

func (p place) path() string { return strings.TrimPrefix(strings.Join(p.steps, ""), ".") }

func (p place) child(step, ownedName string) place {
	child := place{steps: append(slices.Clip(p.steps), step)}
	for _, node := range p.owned {
		if node, ok := node[ownedName].(map[string]any); ok {
			child.owned = append(child.owned, node)
		}
	}
	return child
}

func (p place) kind() reflect.Kind {
	if p.goType == nil || jsontags.SelfEncoding(p.goType) {
		return reflect.Invalid
	}
	return p.goType.Kind()
}

func (p place) member(name string) place {
	member := p.child("."+name, "f:"+name)
	switch p.kind() {
	case reflect.Map:
		member.goType = jsontags.Indirect(p.goType.Elem())
	case reflect.Struct:
		for _, f := range jsontags.Fields(p.goType) {
			if f.Member == name {
				member.goType, member.mergeKey = jsontags.Indirect(f.Type), f.Tag.Get("patchMergeKey")
				member.inline = f.Type.Kind() == reflect.Struct
			}
		}
	}
	return member
}

func (p place) item(index int, stored any) place {
	key, _ := keyOf(stored, p.serverKey())
	item := p.child("["+strconv.Itoa(index)+"]", "k:"+key)
	if kind := p.kind(); kind == reflect.Slice || kind == reflect.Array {
		item.goType = jsontags.Indirect(p.goType.Elem())
	}
	return item
}

// serverKey returns the members by which the server tells a list's items apart.
func (p place) serverKey() []string {
	for _, node := range p.owned {
		for name := range node {
			var key map[string]any
			if text, ok := strings.CutPrefix(name, "k:"); ok && codec.UnmarshalJSON([]byte(text), &key) == nil {
				return slices.Sorted(maps.Keys(key))
			}
		}
	}
	return nil
}
