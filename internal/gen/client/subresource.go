package client

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/naming"
	"github.com/kubeskiff/skiff/internal/gen/source"
)

// A subresource says how the methods for one subresource look.
type subresource struct {
	noun string // follows the verb in a method's name, as in UpdateApproval
	// method is the whole name of the method that writes. It then takes the
	// object's name from its body.
	method string
	doc    string // of the method that writes

	// The body, unless that is the object itself.
	group, folder, kind string
	// statusOnly says that the server does not send the body back.
	statusOnly bool
}

// builtIn holds the subresources that client-go has methods for, by
// apiVersion, plural and name. Streams and proxies are written by hand.
var builtIn = map[string]subresource{
	"v1 pods binding": {
		method: "Bind", doc: "assigns the pod that obj names to a node.",
		folder: "core", kind: "Binding", statusOnly: true,
	},
	"v1 pods eviction": {
		method: "Evict", doc: "deletes the pod that obj names, if its disruption budgets allow.\n" +
			"If they do not, the error satisfies apierrors.IsTooManyRequests.",
		group: "policy", folder: "policy", kind: "Eviction", statusOnly: true,
	},
	"v1 pods ephemeralcontainers": {noun: "EphemeralContainers", doc: "gives the named pod the ephemeral containers of obj."},
	"v1 pods resize":              {noun: "Resize", doc: "gives the named pod's containers the resources that they have in obj."},
	"v1 namespaces finalize":      {method: "Finalize", doc: "replaces the finalizers in a namespace's spec."},
	"v1 serviceaccounts token": {
		noun: "Token", doc: "issues a token for the named service account.",
		group: "authentication.k8s.io", folder: "authentication", kind: "TokenRequest",
	},
	"certificates.k8s.io/v1 certificatesigningrequests approval": {
		noun: "Approval", doc: "approves or denies the named request, by the conditions of obj.",
	},
}

func (k Kind) describe(name string) (s subresource, ok bool) {
	s, ok = builtIn[k.APIVersion()+" "+k.Plural+" "+name]
	switch {
	case ok:
		return s, true
	case name == "status":
		return subresource{noun: "Status", method: "UpdateStatus"}, true
	case name == "scale":
		return subresource{noun: "Scale", group: "autoscaling", folder: "autoscaling", kind: "Scale"}, true
	}
	return subresource{noun: naming.Exported(name)}, slices.Contains(k.Views, name)
}

// Unsupported returns the kind's subresources that get no methods.
func (k Kind) Unsupported() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(k.Subresources)), func(name string) bool {
		_, ok := k.describe(name)
		return ok
	})
}

// subresourceMethods writes a method for each verb of each subresource that no
// part covers. Patches go through the subresource argument of Patch.
func (w writer) subresourceMethods() {
	names := naming.NewScope()
	for _, name := range slices.Sorted(maps.Keys(w.kind.Subresources)) {
		s, ok := w.kind.describe(name)
		if !ok || (name == "status" || name == "scale") && w.hasPart(name) {
			continue
		}
		for _, verb := range w.kind.Subresources[name] {
			if verb == "get" || verb == "create" || verb == "update" {
				w.subresourceMethod(name, s, naming.Capital(verb), names)
			}
		}
	}
}

func (w writer) subresourceMethod(name string, s subresource, verb string, names *naming.Scope) {
	body, kind := w.object, w.resource+".GroupVersionKind()"
	if s.kind != "" {
		body = "*" + w.Qualify(source.Name{Path: "k8s.io/api/" + s.folder + "/v1", Name: s.kind})
		kind = fmt.Sprintf(`%s{Group: %q, Version: "v1", Kind: %q}`,
			w.Qualify(source.Name{Path: source.Runtime + "/schema", Name: "GroupVersionKind"}), s.group, s.kind)
	}
	method, parameters, arguments, findName := verb+s.noun, "name string, obj "+body, "name, obj", ""
	doc := cmp.Or(s.doc, fmt.Sprintf("writes an object's %s subresource.", name))
	if verb == "Get" {
		parameters, arguments, doc = "name string", "name", fmt.Sprintf("reads the named object's %s subresource.", name)
	} else if s.method != "" {
		method, parameters, findName = s.method, "obj "+body, "var name string\nif obj != nil {\nname = obj.GetName()\n}\n"
	}
	results, statement := "("+body+", error)", "return %s"
	if s.statusOnly {
		results, statement = "error", "_, err := %s\nreturn err"
	}

	method = names.Claim(method)
	w.Comment(method + " " + doc)
	w.Line("func (c %s) %s(ctx %s, %s, opts %s) %s {",
		w.client, method, source.Name{Path: "context", Name: "Context"}, parameters, rest(verb+"Options"), results)
	w.Line("%skind := %s", findName, kind)
	call := fmt.Sprintf("%s[%s](c.endpoint, %q, kind).%s(ctx, %s, opts)", w.Qualify(typed("SubresourceOf")), body, name, verb, arguments)
	w.Line("%s\n}\n", strings.Replace(statement, "%s", call, 1))
}
