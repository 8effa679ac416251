package catalog

import "k8s.io/apimachinery/pkg/runtime"

// A Kind is one resource at one version of its group, as discovery lists it.
type Kind struct {
	Group, Version, Kind string
	Plural, Singular     string
	Namespaced           bool
	ShortNames           []string
	Verbs                []string      // sorted
	Subresources         []Subresource // sorted by name
	// New returns an empty object of the kind's Go type.
	New func() runtime.Object
}

// A Subresource is a path below an object, such as status or scale.
type Subresource struct {
	Name  string
	Verbs []string // sorted
}
