package model

import (
	"math"
	"regexp"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/schema"
	"github.com/kubeskiff/skiff/internal/gen/source"
)

// QuantityPackage is the import path of resource.Quantity.
const QuantityPackage = "k8s.io/apimachinery/pkg/api/resource"

const intstrPackage = "k8s.io/apimachinery/pkg/util/intstr"

// The names that OpenAPI documents and JSON Schemas give to types of apimachinery and core/v1.
var (
	metaDefinition = regexp.MustCompile(`(?:meta[._]v1|^v1)[._](ObjectMeta|ListMeta|Time|MicroTime|Duration|Condition|` +
		`LabelSelector|LabelSelectorRequirement|OwnerReference|Status|DeleteOptions)(?:_v\d+)?$`)
	otherDefinition = regexp.MustCompile(`(?:^|[._])(resource[._]Quantity|intstr[._]IntOrString|runtime[._]RawExtension)(?:_v\d+)?$`)
	coreDefinition  = regexp.MustCompile(`^io\.k8s\.api\.core\.v1\.([A-Z][A-Za-z0-9]*)$`)
)

// wellKnownDefinition returns the existing Go type that a definition stands
// for, or nil. It goes by the name, so the definition itself may be missing.
func (b *builder) wellKnownDefinition(n *schema.Node) *Type {
	if m := metaDefinition.FindStringSubmatch(n.Key); m != nil && !isNamesake(n, m[1]) {
		return b.named(External, source.Meta, m[1])
	}
	if m := otherDefinition.FindStringSubmatch(n.Key); m != nil {
		switch schema.ShortName(m[1]) {
		case "Quantity":
			return b.named(External, QuantityPackage, "Quantity")
		case "IntOrString":
			return b.named(Plain, intstrPackage, "IntOrString")
		}
		return b.anyJSON()
	}
	if m := coreDefinition.FindStringSubmatch(n.Key); m != nil && !b.core {
		if typeName(n) == "string" {
			return b.named(Plain, "k8s.io/api/core/v1", m[1])
		}
		return b.named(External, "k8s.io/api/core/v1", m[1])
	}
	return nil
}

// isNamesake reports whether a definition only shares its name with a type of
// metav1. Any API may have a v1.Condition, v1.Status or v1.Duration of its own.
func isNamesake(n *schema.Node, name string) bool {
	if !n.IsObject() || strings.Contains(n.Key, "apimachinery") {
		return false
	}
	var keys []string
	for _, member := range n.Get("properties").Members() {
		keys = append(keys, member.Key)
	}
	switch fields := strings.Join(keys, " "); name {
	case "Condition":
		return fields != "lastTransitionTime message observedGeneration reason status type"
	case "Status":
		return fields != "apiVersion code details kind message metadata reason status"
	case "Duration":
		return typeName(n) != "string" && fields != "Duration"
	}
	return false
}

func (b *builder) intOrString(n *schema.Node) *Type {
	patterns := n.Get("pattern").Text()
	for _, part := range n.Get("allOf").Items() {
		patterns += part.Get("pattern").Text()
	}
	switch {
	// A CRD has no name for a quantity, but its pattern has these suffixes.
	case strings.Contains(patterns, "[KMGTPE]i"):
		return b.named(External, QuantityPackage, "Quantity")
	case n.Get("maximum").Number() > math.MaxInt32:
		return b.anyJSON()
	}
	return b.named(Plain, intstrPackage, "IntOrString")
}

// wellKnownShape returns the type of metav1 that has exactly the fields of t,
// required and optional alike, or nil. A near match would add or lose fields.
func (b *builder) wellKnownShape(t *Type) *Type {
	switch outline(t, 2) {
	case "{lastTransitionTime:Time message:string observedGeneration?:int64 reason:string status:string type:string}":
		return b.named(External, source.Meta, "Condition")
	case "{matchExpressions?:[]{key:string operator:string values?:[]string} matchLabels?:map string}":
		return b.named(External, source.Meta, "LabelSelector")
	}
	return nil
}

// outline describes a type down to the given number of structs.
func outline(t *Type, structs int) string {
	switch t.Form {
	case Enum:
		return "string"
	case Pointer:
		return outline(t.Elem, structs)
	case Slice:
		return "[]" + outline(t.Elem, structs)
	case Map:
		return "map " + outline(t.Elem, structs)
	case Struct:
		if structs == 0 || t.Extra != "" || len(t.Fields) > 6 {
			return "struct"
		}
		var fields []string
		for _, f := range t.Fields {
			separator := ":"
			if f.Optional {
				separator = "?:"
			}
			fields = append(fields, f.Key+separator+outline(f.Type, structs-1))
		}
		return "{" + strings.Join(fields, " ") + "}"
	}
	return t.Name.Name
}
