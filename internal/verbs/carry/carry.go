package carry

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/kubeskiff/skiff/internal/codec"
)

// Over returns the JSON of the struct that wanted points to, with the fields of
// stored that its type lacks. It returns nil if there is nothing to add, and
// fails if it is unclear which list item a field belongs to.
func Over(stored map[string]any, wanted any) ([]byte, error) {
	var (
		goType         = reflect.TypeOf(wanted).Elem()
		decoded        = reflect.New(goType).Interface()
		seen, asWanted map[string]any
	)
	for _, step := range [][2]any{{stored, decoded}, {decoded, &seen}, {wanted, &asWanted}} {
		if err := convert(step[0], step[1]); err != nil {
			return nil, err
		}
	}
	merged, err := mergeObject(rootOf(goType, stored), stored, seen, asWanted)
	if err != nil || reflect.DeepEqual(merged, asWanted) {
		return nil, err
	}
	return codec.MarshalJSON(merged)
}

func convert(from, into any) error {
	data, err := codec.MarshalJSON(from)
	if err != nil {
		return err
	}
	return codec.UnmarshalJSON(data, into)
}

// merge returns wanted with what is stored but was not seen. It changes none of them.
func merge(at place, stored, seen, wanted any) (any, error) {
	switch stored := stored.(type) {
	case map[string]any:
		if wanted, ok := wanted.(map[string]any); ok {
			seen, _ := seen.(map[string]any)
			return mergeObject(at, stored, seen, wanted)
		}
	case []any:
		if wanted, ok := wanted.([]any); ok {
			seen, _ := seen.([]any)
			return mergeList(at, stored, seen, wanted)
		}
	}
	return wanted, nil
}

func mergeObject(at place, stored, seen, wanted map[string]any) (map[string]any, error) {
	merged := make(map[string]any, len(wanted))
	maps.Copy(merged, wanted)
	for name, value := range stored {
		_, wasSeen := seen[name]
		want, isWanted := wanted[name]
		member := at.member(name)
		var err error
		switch {
		case isWanted:
			merged[name], err = merge(member, value, seen[name], want)
		case !wasSeen:
			// This includes a stored false that omitempty hides, which must not
			// turn into a schema's default of true.
			merged[name] = value
		case member.inline && firstUnknown(member, value, seen[name]) != "":
			// A struct held by value cannot be removed, only emptied.
			merged[name], err = merge(member, value, seen[name], map[string]any{})
		}
		if err != nil {
			return nil, err
		}
	}
	return merged, nil
}

func mergeList(at place, stored, seen, wanted []any) ([]any, error) {
	if len(stored) != len(seen) { // the type decodes itself, and drops or adds items
		if reflect.DeepEqual(seen, wanted) {
			return stored, nil
		}
		return wanted, nil
	}
	origins, doubtful := match(at, stored, seen, wanted)
	for _, i := range doubtful {
		if field := firstUnknown(at.item(i, stored[i]), stored[i], seen[i]); field != "" {
			return nil, fmt.Errorf("the Go type lacks the stored field %s, and it is unclear which item of the changed list should keep it; "+
				"use Patch, or a Go type that has the field", field)
		}
	}
	merged := slices.Clone(wanted)
	for j, i := range origins {
		var err error
		if merged[j], err = merge(at.item(i, stored[i]), stored[i], seen[i], wanted[j]); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

// firstUnknown returns the path of a field in stored that the Go type lacks, or "".
func firstUnknown(at place, stored, seen any) string {
	switch stored := stored.(type) {
	case map[string]any:
		seen, _ := seen.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(stored)) {
			member := at.member(name)
			if _, wasSeen := seen[name]; !wasSeen && member.goType == nil {
				return member.path()
			}
			if path := firstUnknown(member, stored[name], seen[name]); path != "" {
				return path
			}
		}
	case []any:
		seen, _ := seen.([]any)
		for i := range min(len(stored), len(seen)) {
			if path := firstUnknown(at.item(i, stored[i]), stored[i], seen[i]); path != "" {
				return path
			}
		}
	}
	return ""
}
