package builtin

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/source"
)

func catalogFile(versions []version) *source.File {
	f := source.NewFile("catalog")
	f.Comment("Kinds returns every kind in the clientset, sorted by group, version and plural.\nThe result is the caller's own.")
	f.Line("func Kinds() []Kind {\nreturn []Kind{")
	for _, v := range versions {
		for _, k := range v.kinds {
			f.Line("{\nGroup: %q, Version: %q, Kind: %q, Plural: %q, Singular: %q, Namespaced: %t,",
				k.Group, k.Version, k.Kind, k.Plural, strings.ToLower(k.Kind), k.Namespaced)
			if len(k.ShortNames) > 0 {
				f.Line("ShortNames: %#v,", k.ShortNames)
			}
			f.Line("Verbs: %#v,", k.Verbs)
			if len(k.Subresources) > 0 {
				f.Line("Subresources: []Subresource{")
				for _, name := range slices.Sorted(maps.Keys(k.Subresources)) {
					f.Line("{Name: %q, Verbs: %#v},", name, k.Subresources[name])
				}
				f.Line("},")
			}
			f.Line("New: func() %s { return new(%s) },\n},", source.Name{Path: source.Runtime, Name: "Object"}, k.Type)
		}
	}
	f.Line("}\n}")
	return f
}
