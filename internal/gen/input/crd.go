package input

import (
	"fmt"

	"github.com/kubeskiff/skiff/internal/gen/api"
	"github.com/kubeskiff/skiff/internal/gen/schema"
)

// readCRD returns a kind for each served version of a CustomResourceDefinition.
func readCRD(root *schema.Node, opts Options) []Kind {
	required := func(n *schema.Node) string {
		if n.Text() == "" {
			n.Failf("a CRD must have this field")
		}
		return n.Text()
	}
	spec := root.Get("spec")
	r := api.Resource{
		Group: required(spec.Get("group")), Kind: required(spec.Get("names", "kind")), Plural: required(spec.Get("names", "plural")),
		Verbs: api.AllVerbs(),
	}

	// The retired v1beta1 has defaults, and may state things once for all versions.
	legacy := root.Get("apiVersion").Text() == "apiextensions.k8s.io/v1beta1"
	r.Namespaced = true
	if !legacy || spec.Get("scope").Exists() {
		var err error
		r.Namespaced, err = api.ParseScope(required(spec.Get("scope")))
		if err != nil {
			spec.Get("scope").Failf("%w", err)
		}
	}
	pruning := Pruned
	if preserve := spec.Get("preserveUnknownFields"); preserve.Bool() || legacy && !preserve.Exists() {
		pruning = NeverPruned
	}

	var kinds []Kind
	add := func(name, version *schema.Node) {
		r.Version = required(name)
		subs := version.Get("subresources").Or(spec.Get("subresources"))
		r.Subresources = subresources(subs.Get("status").Exists(), subs.Get("scale").Exists())
		node := version.Get("schema").Or(spec.Get("validation")).Get("openAPIV3Schema")
		if !node.Exists() && !legacy {
			node.Failf("a CRD must have this field")
		}
		if opts.selects(r) {
			kinds = append(kinds, Kind{Resource: r, Schema: node, Pruning: pruning})
		}
	}
	versions := spec.Get("versions").Items()
	switch {
	case len(versions) == 0 && legacy:
		add(spec.Get("version"), spec)
	case len(versions) == 0:
		spec.Get("versions").Failf("a CRD must have at least one version")
	}
	for _, version := range versions {
		if served := version.Get("served"); served.Bool() || !served.Exists() {
			add(version.Get("name"), version)
		} else {
			opts.Note(fmt.Sprintf("skipped version %q of %q, which is not served", version.Get("name").Text(), r.Kind))
		}
	}
	return kinds
}
