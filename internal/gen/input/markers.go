package input

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/api"
)

// markers holds comment lines such as "+kubebuilder:resource:scope=Cluster", without the plus.
type markers []string

func (m markers) has(name string) bool {
	return slices.ContainsFunc(m, func(marker string) bool {
		rest, ok := strings.CutPrefix(marker, name)
		return ok && (rest == "" || rest[0] == ':' || rest[0] == '=')
	})
}

// value returns the value of "+name=value" or, with a key, of "+name:key=value,other=...".
func (m markers) value(name, key string) string {
	for _, marker := range m {
		if value, ok := strings.CutPrefix(marker, name+"="); ok && key == "" {
			return strings.Trim(value, `"`)
		}
		arguments, ok := strings.CutPrefix(marker, name+":")
		for argument := range strings.SplitSeq(arguments, ",") {
			if value, match := strings.CutPrefix(strings.TrimSpace(argument), key+"="); ok && match {
				return strings.Trim(value, `"`)
			}
		}
	}
	return ""
}

func (m markers) isKubebuilder() bool {
	return m.has("kubebuilder:object:root") || m.has("kubebuilder:resource") || m.has("kubebuilder:subresource")
}

func (m markers) isRoot() bool { return m.isKubebuilder() || m.has("genclient") }

// isUnserved reports whether controller-gen leaves the version out of its CRD, or marks it as not served.
func (m markers) isUnserved() bool {
	return m.has("kubebuilder:skipversion") || m.has("kubebuilder:unservedversion")
}

// sketch returns the plural, scope and subresources of a type with these markers.
func (m markers) sketch(hasStatusField bool) sketch {
	s := sketch{
		plural: cmp.Or(m.value("kubebuilder:resource", "path"), m.value("resourceName", "")),
		scope:  m.value("kubebuilder:resource", "scope"),
		status: m.has("kubebuilder:subresource:status") || !m.isKubebuilder() && hasStatusField && !m.has("genclient:noStatus"),
		scale:  m.has("kubebuilder:subresource:scale") || m.value("genclient", "subresource") == "scale",
	}
	switch {
	case s.scope != "":
	case m.has("genclient:nonNamespaced"):
		s.scope = "Cluster"
	case m.isRoot():
		s.scope = "Namespaced"
	}
	return s
}

func (m markers) verbs() []string {
	list := func(name string) []string { return strings.Split(strings.ToLower(m.value(name, "")), ",") }
	only, skip := list("genclient:onlyVerbs"), list("genclient:skipVerbs")
	if m.has("genclient:readonly") {
		only = []string{"get", "list", "watch"}
	}
	return slices.DeleteFunc(api.AllVerbs(), func(verb string) bool {
		return m.has("genclient:noVerbs") || slices.Contains(skip, verb) || only[0] != "" && !slices.Contains(only, verb)
	})
}
