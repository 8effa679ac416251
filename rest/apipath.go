package rest

import (
	"net/http"
	"slices"
	"strings"
)

// apiPath is what a request addresses. It is zero for a path outside the API groups.
type apiPath struct{ group, resource, name, subresource string }

func (c *Client) addressed(req *http.Request) apiPath {
	return parseAPIPath(strings.TrimPrefix(req.URL.EscapedPath(), c.prefix))
}

// parseAPIPath takes a path that starts at the server's root.
func parseAPIPath(path string) (p apiPath) {
	segments := strings.Split(strings.Trim(path, "/"), "/")
	switch {
	case len(segments) > 2 && segments[0] == "api":
		segments = segments[2:]
	case len(segments) > 3 && segments[0] == "apis":
		p.group, segments = segments[1], segments[3:]
	default:
		return p
	}
	if len(segments) > 2 && segments[0] == "namespaces" && !slices.Contains([]string{"status", "finalize"}, segments[2]) {
		segments = segments[2:]
	}
	segments = append(segments, "", "")
	p.resource, p.name, p.subresource = segments[0], segments[1], segments[2]
	return p
}

func (p apiPath) isCollection() bool { return p.resource != "" && p.name == "" }

// isProxy reports whether the reply may come from a pod or a node.
func (p apiPath) isProxy() bool { return p.group == "" && p.subresource == "proxy" }

// isReview reports whether a POST is only a question, which is never stored.
func (p apiPath) isReview() bool {
	return p.group == "authentication.k8s.io" || p.group == "authorization.k8s.io"
}
