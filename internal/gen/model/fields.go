package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/naming"
)

// Names that no field can have: the methods of any struct, and what a kind
// embeds or needs in order to be an object.
const (
	structMethods = "DeepCopy DeepCopyInto MarshalJSON UnmarshalJSON UnmarshalJSONFrom"
	kindMembers   = "TypeMeta ObjectMeta DeepCopyObject GetObjectKind GetObjectMeta GroupVersionKind SetGroupVersionKind"
	accessors     = `Namespace Name GenerateName UID ResourceVersion Generation SelfLink CreationTimestamp DeletionTimestamp
		DeletionGracePeriodSeconds Labels Annotations Finalizers OwnerReferences ManagedFields`
)

func sortFields(t *Type) {
	slices.SortStableFunc(t.Fields, func(a, b Field) int { return cmp.Or(cmp.Compare(a.Number, b.Number), cmp.Compare(a.Key, b.Key)) })
}

// nameFields gives each field a name of its own. Where several keys want one
// name, the field that had it keeps it, or else a key in camel case has it. The
// others get a number.
func nameFields(t *Type) {
	taken := strings.Fields(structMethods)
	if t.Kind != nil {
		taken = append(taken, strings.Fields(kindMembers)...)
		for name := range strings.FieldsSeq(accessors) {
			taken = append(taken, "Get"+name, "Set"+name)
		}
	}
	if t.keepsExtra {
		taken = append(taken, t.Extra)
	}
	scope := naming.NewScope(taken...)
	var kept, camel, others, clashing []*Field
	for i := range t.Fields {
		f := &t.Fields[i]
		f.Name = cmp.Or(f.Name, f.earlierName, naming.Exported(f.Key))
		switch {
		case f.Name == f.earlierName:
			kept = append(kept, f)
		case strings.EqualFold(f.Name, f.Key) && f.Name != f.Key:
			camel = append(camel, f)
		default:
			others = append(others, f)
		}
	}
	for _, f := range slices.Concat(kept, camel, others) {
		if scope.Has(f.Name) {
			clashing = append(clashing, f)
		} else {
			scope.Claim(f.Name)
		}
	}
	for _, f := range clashing {
		f.Name = scope.Claim(f.Name)
	}
	if t.Extra != "" && !t.keepsExtra {
		t.Extra = scope.Claim("Extra", "ExtraFields")
	}
}
