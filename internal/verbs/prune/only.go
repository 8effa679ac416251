package prune

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/codec/jsontags"
)

// pick returns the parts of v that the paths lead to, or nil if it has none. It
// works on JSON, so that it serves every type. If v is a list, key is the member
// that identifies an item, without which the server could not place it.
func pick(v codec.Raw, kept paths, goType reflect.Type, key string) codec.Raw {
	switch {
	case kept.endHere():
		return v
	case len(kept) == 0:
		return nil
	case v.Kind() == '[':
		return pickItems(codec.Items(v), kept, jsontags.Item(goType), key)
	}
	picked := map[string]codec.Raw{}
	for name, member := range codec.Members(v) {
		f := jsontags.Member(goType, name)
		if part := pick(member, kept.item(name), f.Type, itemKey(name, f)); part != nil {
			picked[name] = part
		}
	}
	if len(picked) == 0 {
		return nil
	}
	return codec.JoinMembers(picked)
}

func pickItems(items []codec.Raw, kept paths, goType reflect.Type, key string) codec.Raw {
	// A path that was read without a type may not know that there is a list here.
	through := slices.DeleteFunc(slices.Clone(kept), func(path []string) bool { return path[0] == everyItem || isIndex(path[0]) })
	keys := paths{{key}}
	if key == "port" || key == "containerPort" {
		keys = append(keys, []string{"protocol"})
	}
	var picked []codec.Raw
	for i, item := range items {
		inner := slices.Concat(kept.item(strconv.Itoa(i)), through)
		if pick(item, inner, goType, "") != nil {
			picked = append(picked, pick(item, slices.Concat(inner, keys), goType, ""))
		}
	}
	if picked == nil {
		return nil
	}
	return codec.JoinItems(picked)
}

// itemKey goes by a list's tag, or else by the API conventions.
func itemKey(list string, f jsontags.Field) string {
	if list == "conditions" {
		return "type"
	}
	return cmp.Or(f.Tag.Get("patchMergeKey"), "name")
}
