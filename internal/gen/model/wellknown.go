package model

import (
	"math"
	"regexp"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/schema"
	"github.com/kubeskiff/skiff/internal/gen/source"
	"github.com/kubeskiff/skiff/internal/gen/upstream"
)

// QuantityPackage is the import path of resource.Quantity.
const QuantityPackage = "k8s.io/apimachinery/pkg/api/resource"

const intstrPackage = "k8s.io/apimachinery/pkg/util/intstr"

// The names that OpenAPI documents and JSON Schemas give to types of apimachinery.
var (
	metaDefinition = regexp.MustCompile(`(?:meta[._]v1|^v1)[._](ObjectMeta|ListMeta|Time|MicroTime|Duration|Condition|` +
		`LabelSelector|LabelSelectorRequirement|OwnerReference|Status|DeleteOptions)(?:_v\d+)?$`)
	otherDefinition = regexp.MustCompile(`(?:^|[._])(resource[._]Quantity|intstr[._]IntOrString|runtime[._]RawExtension)(?:_v\d+)?$`)
)

// wellKnownDefinition returns the existing Go type that a definition stands
// for, or nil. It goes by the name, so the definition itself may be missing.
func (b *builder) wellKnownDefinition(n *schema.Node) *Type {
	if m := metaDefinition.FindStringSubmatch(n.Key); m != nil && !isNamesake(n, m[1]) {
		return named(External, source.Meta, m[1])
	}
	if m := otherDefinition.FindStringSubmatch(n.Key); m != nil {
		switch schema.ShortName(m[1]) {
		case "Quantity":
			return named(External, QuantityPackage, "Quantity")
		case "IntOrString":
			return named(Plain, intstrPackage, "IntOrString")
		}
		return anyJSON()
	}
	// A definition with members is compared with the Go type later, like any struct.
	if !strings.HasPrefix(n.Key, "io.k8s.api.") || n.IsObject() && len(b.properties(n)) > 0 {
		return nil
	}
	known := upstream.Defined(n.Key)
	switch {
	case known != nil && known.Group != b.group:
		return external(known)
	case !n.Exists():
		return anyJSON()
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

func intOrString(n *schema.Node) *Type {
	patterns := n.Get("pattern").Text()
	for _, part := range n.Get("allOf").Items() {
		patterns += part.Get("pattern").Text()
	}
	switch {
	// A CRD has no name for a quantity, but its pattern has these suffixes.
	case strings.Contains(patterns, "[KMGTPE]i"):
		return named(External, QuantityPackage, "Quantity")
	case n.Get("maximum").Number() > math.MaxInt32:
		return anyJSON()
	}
	return named(Plain, intstrPackage, "IntOrString")
}
