package verbs

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/kubeskiff/skiff/internal/codec"
)

// treeOf decodes an object that is known to be valid.
func treeOf(data []byte) (tree map[string]any) {
	_ = codec.UnmarshalJSON(data, &tree)
	return tree
}

// find follows a path as a server prints it in a conflict, such as
// .spec.containers[name="web"].env. It returns the names and indexes that lead
// there. A name may hold dots, so the tree says where each ends.
func find(tree any, path string) (steps []string, value any, ok bool) {
	if path == "" {
		return nil, tree, true
	}
	switch tree := tree.(type) {
	case map[string]any:
		for end := 2; end <= len(path) && path[0] == '.'; end++ {
			member, exists := tree[path[1:end]]
			if !exists {
				continue
			}
			if steps, value, ok := find(member, path[end:]); ok {
				return append([]string{path[1:end]}, steps...), value, true
			}
		}
	case []any:
		key, rest := cutKey(path)
		if i := indexByKey(tree, key); i >= 0 {
			steps, value, ok = find(tree[i], rest)
			return append([]string{strconv.Itoa(i)}, steps...), value, ok
		}
	}
	return nil, nil, false
}

// cutKey cuts [port=80,protocol="TCP"] off the start of a path.
func cutKey(path string) (key map[string]string, rest string) {
	key = map[string]string{}
	for separator := "["; strings.HasPrefix(path, separator); separator = "," {
		name, text, _ := strings.Cut(path[1:], "=")
		value, err := strconv.QuotedPrefix(text)
		if err != nil {
			value = text[:strings.IndexAny(text+"]", ",]")]
		}
		key[name], path = value, text[len(value):]
	}
	return key, strings.TrimPrefix(path, "]")
}

// indexByKey prefers an item that has the whole key to one that leaves a part
// of it to its default. It returns -1 if no item fits.
func indexByKey(items []any, key map[string]string) int {
	best, most := -1, -1
	for i, item := range items {
		members, _ := item.(map[string]any)
		matching := 0
		for name, want := range key {
			switch has := members[name]; {
			case has == nil:
			case fmt.Sprintf("%q", has) == want || fmt.Sprint(has) == want:
				matching++
			default:
				matching = -len(key) - 1
			}
		}
		if members != nil && matching > most {
			best, most = i, matching
		}
	}
	return best
}

// replace sets the value at the given steps, or removes it unless keep. It
// reports false if they lead nowhere, or to a list's item that is to be removed.
func replace(tree any, steps []string, value any, keep bool) bool {
	switch tree := tree.(type) {
	case []any:
		i, err := strconv.Atoi(steps[0])
		switch {
		case err != nil || i >= len(tree):
			return false
		case len(steps) > 1:
			return replace(tree[i], steps[1:], value, keep)
		}
		tree[i] = value
		return keep
	case map[string]any:
		switch {
		case len(steps) > 1:
			return replace(tree[steps[0]], steps[1:], value, keep)
		case keep:
			tree[steps[0]] = value
		default:
			delete(tree, steps[0])
		}
		return true
	}
	return false
}
