// Package apigroup says who an API group belongs to.
package apigroup

import "strings"

// BuiltIn reports whether a group is served from Go types and never from a
// CRD. A CRD's group must have a dot, and may end in k8s.io, as Gateway API's does.
func BuiltIn(group string) bool {
	switch name, ok := strings.CutSuffix(group, ".k8s.io"); name {
	case "admissionregistration", "apiextensions", "apiregistration", "authentication", "authorization", "certificates",
		"coordination", "discovery", "events", "flowcontrol.apiserver", "internal.apiserver", "lifecycle", "networking",
		"node", "rbac.authorization", "resource", "scheduling", "storage", "storagemigration":
		if ok {
			return true
		}
	}
	return !strings.Contains(group, ".")
}

// Official reports whether a group is built in, or is an extension that the
// Kubernetes project has approved.
func Official(group string) bool { return BuiltIn(group) || strings.HasSuffix(group, ".k8s.io") }
