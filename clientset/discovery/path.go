package discovery

import (
	"fmt"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// below returns the escaped path of segments under root. It refuses a segment
// that would address something else.
func below(root string, segments ...string) (string, error) {
	path := root
	for _, segment := range segments {
		if segment == "" || segment == "." || segment == ".." || strings.Contains(segment, "/") {
			return "", fmt.Errorf("get %s/%s: %q is not a valid name", root, strings.Join(segments, "/"), segment)
		}
		path += "/" + url.PathEscape(segment)
	}
	return path, nil
}

// groupVersionPath returns the path, under root, of "v1" or of "apps/v1".
func groupVersionPath(root, groupVersion string) (string, error) {
	gv, err := schema.ParseGroupVersion(groupVersion)
	switch {
	case err != nil:
		return "", err
	case gv.Group == "":
		return below(root+"/api", gv.Version)
	}
	return below(root+"/apis", gv.Group, gv.Version)
}
