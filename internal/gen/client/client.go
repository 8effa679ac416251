package client

import (
	"github.com/kubeskiff/skiff/internal/gen/api"
	"github.com/kubeskiff/skiff/internal/gen/naming"
	"github.com/kubeskiff/skiff/internal/gen/source"
)

// FileName is the name of a package's generated client.
const FileName = "client_gen.go"

// A Kind is a resource with the Go types of its objects and lists.
type Kind struct {
	api.Resource
	Type source.Name
	List source.Name // zero for typed.List
	// Views names the subresources, status aside, whose body is the object itself.
	Views []string
}

func typed(name string) source.Name { return source.Name{Path: source.Typed, Name: name} }

func rest(name string) source.Name { return source.Name{Path: source.Rest, Name: name} }

// Write writes the client for the kinds of one group and version. It claims
// the names that it declares from scope, and prefers those that it holds.
func Write(f *source.File, scope *naming.Scope, kinds []Kind) {
	group, constructor := scope.Reclaim("Client", "GroupClient"), scope.Reclaim("New", "NewClient")
	f.Line("// %s gives the clients for the resources of %s.", group, kinds[0].APIVersion())
	f.Line("type %s struct{ rest *%s }\n", group, rest("Client"))
	f.Line("// %s returns a %s that sends its requests through client.", constructor, group)
	f.Line("func %s(client *%s) *%s { return &%[3]s{rest: client} }\n", constructor, rest("Client"), group)
	accessors := naming.NewScope()
	for _, k := range kinds {
		w := writer{
			File: f, kind: k, object: "*" + f.Qualify(k.Type),
			client:   scope.Reclaim(k.Type.Name+"Client", k.Type.Name+"TypedClient"),
			resource: scope.Reclaim(k.Type.Name+"Resource", k.Type.Name+"APIResource"),
		}
		w.declare(group, accessors.Claim(naming.Plural(k.Kind, k.Plural)))
		w.subresourceMethods()
	}
}

// A writer writes the client of one kind.
type writer struct {
	*source.File
	kind             Kind
	object           string // the objects' type
	client, resource string // the names to declare
}

func (w writer) declare(group, accessor string) {
	k, parts := w.kind, w.parts()
	w.Line("// %s says where %s objects are served.", w.resource, k.Kind)
	w.Line("var %s = %s{\nGroup: %q, Version: %q, Kind: %q, Plural: %q, Namespaced: %t,\n}\n",
		w.resource, typed("Resource"), k.Group, k.Version, k.Kind, k.Plural, k.Namespaced)

	w.Line("// %s is the client for %s.", w.client, k.Plural)
	w.listVerbs(parts)
	w.Line("type %s struct {\nendpoint %s", w.client, typed("Endpoint"))
	for _, part := range parts {
		w.Line("%s%s", typed(part.name), part.arguments)
	}
	w.Line("}\n")

	parameter, argument, doc := "", `""`, ""
	if k.Namespaced {
		parameter, argument, doc = "namespace string", "namespace", ` in a namespace, or in all if it is ""`
	}
	w.Line("// %s returns the client for %s%s.", accessor, k.Plural, doc)
	w.Line("func (c *%s) %s(%s) %s {", group, accessor, parameter, w.client)
	w.Line("e := %s[%s](c.rest, %s, %s)\nreturn %s{\ne,", typed("Bind"), w.object, w.resource, argument, w.client)
	for _, part := range parts {
		w.Line("%s%s(e),", typed(part.name), part.arguments)
	}
	w.Line("}\n}\n")
}
