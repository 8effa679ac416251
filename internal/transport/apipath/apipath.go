// Package apipath reads from a request's path what it addresses, as an API server does.
package apipath

import "strings"

// Path is what a request addresses. It is zero for a path outside the resources.
type Path struct{ Group, Namespace, Resource, Name, Subresource string }

// Parse takes a path that starts at the server's root. It does not allocate.
func Parse(path string) (p Path) {
	next := func() (segment string) {
		segment, path, _ = strings.Cut(strings.TrimLeft(path, "/"), "/")
		return segment
	}
	switch next() {
	case "api":
	case "apis":
		p.Group = next()
	default:
		return Path{}
	}
	next() // the version
	p.Resource, p.Name, p.Subresource = next(), next(), next()
	switch {
	case p.Resource == "":
		return Path{}
	case p.Resource == "namespaces" && p.Subresource != "" && p.Subresource != "status" && p.Subresource != "finalize":
		return Path{p.Group, p.Name, p.Subresource, next(), next()}
	}
	return p
}

// IsCollection reports whether the path is that of a resource's objects.
func (p Path) IsCollection() bool { return p.Resource != "" && p.Name == "" }

// IsProxy reports whether the reply may come from a pod or a node.
func (p Path) IsProxy() bool { return p.Group == "" && p.Subresource == "proxy" }

// IsReview reports whether a POST is only a question, which is never stored.
func (p Path) IsReview() bool {
	return p.Group == "authentication.k8s.io" || p.Group == "authorization.k8s.io"
}
