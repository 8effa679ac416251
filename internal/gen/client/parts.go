package client

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/api"
)

// A part is a type of clientset/typed that a client embeds for its methods.
type part struct {
	name      string
	arguments string // its type arguments, in brackets
	methods   []string
}

// parts returns the parts that give the kind its verbs.
func (w writer) parts() []part {
	var parts []part
	add := func(wanted bool, name, arguments string, methods ...string) {
		if wanted {
			parts = append(parts, part{name, arguments, methods})
		}
	}
	has := func(verb string) bool { return slices.Contains(w.kind.Verbs, verb) }
	object := "[" + w.object + "]"
	add(has("get"), "Getter", object, "Get")
	if has("list") {
		list := cmp.Or(w.Qualify(w.kind.List), w.Qualify(typed("List"))+object)
		add(true, "Lister", fmt.Sprintf("[%s, *%s]", w.object, list), "List", "All")
	}
	add(has("watch"), "Watcher", object, "Watch", "WaitFor", "WaitGone", "Collection")
	add(has("create"), "Creator", object, "Create")
	add(has("update"), "Updater", object, "Update", "Modify")
	add(has("patch"), "Patcher", object, "Patch", "Apply")
	add(has("delete"), "Deleter", "", "Delete")
	add(has("deletecollection"), "CollectionDeleter", "", "DeleteCollection")
	add(w.hasPart("status"), "Status", object, "GetStatus", "UpdateStatus", "ModifyStatus", "ApplyStatus")
	add(w.hasPart("scale"), "Scaler", "", "GetScale", "UpdateScale", "PatchScale", "ApplyScale")
	return parts
}

// hasPart reports whether status or scale has all the verbs that its part needs.
func (w writer) hasPart(subresource string) bool {
	return !slices.ContainsFunc(api.SubresourceVerbs(), func(verb string) bool {
		return !slices.Contains(w.kind.Subresources[subresource], verb)
	})
}

// listVerbs ends a client's comment with a link to each method of its parts,
// as go doc does not show methods that are promoted from another package.
func (w writer) listVerbs(parts []part) {
	if len(parts) > 0 {
		w.Line("// It has these methods, besides any that are declared on it:")
	}
	for _, part := range parts {
		var links []string
		for _, method := range part.methods {
			links = append(links, "["+w.Qualify(typed(part.name))+"."+method+"]")
		}
		w.Line("//   - %s", strings.Join(links, ", "))
	}
}
