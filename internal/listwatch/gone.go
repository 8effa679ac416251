package listwatch

import (
	"context"
	"net/url"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/backoff"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/rest"
)

// discoveryLag is how long discovery may go on listing a resource that has been removed.
const discoveryLag = 3 * time.Second

// resourceRemoved reports whether the API server says that it has the resource no
// longer. A 404 does not: it may be a gateway's, or be about one version alone.
func resourceRemoved(ctx context.Context, e *verbs.Endpoint) bool {
	if e.Resource.Group == "" {
		return false
	}
	pauses := backoff.Backoff{First: 50 * time.Millisecond, Max: time.Second}
	for deadline := time.Now().Add(discoveryLag); ; {
		if !mayBeListed(ctx, e) && !hasDefinition(ctx, e) {
			return true
		}
		if time.Now().After(deadline) || pauses.Wait(ctx) != nil {
			return false
		}
	}
}

// mayBeListed is false only if discovery was read, and has the resource in no version.
func mayBeListed(ctx context.Context, e *verbs.Endpoint) bool {
	var root metav1.APIGroupList
	if readDocument(ctx, e, "/apis", &root) != nil || root.Kind != "APIGroupList" {
		return true
	}
	for _, group := range root.Groups {
		if group.Name != e.Resource.Group {
			continue
		}
		for _, version := range group.Versions {
			var list metav1.APIResourceList
			err := readDocument(ctx, e, "/apis/"+version.GroupVersion, &list)
			if err != nil || list.Kind != "APIResourceList" ||
				slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == e.Resource.Plural }) {
				return true
			}
		}
	}
	return false
}

// hasDefinition finds a CRD that serves no version but keeps its objects, if the
// client may read CRDs.
func hasDefinition(ctx context.Context, e *verbs.Endpoint) bool {
	path := "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/" + url.PathEscape(e.Resource.GroupResource().String())
	err := readDocument(ctx, e, path, &metav1.TypeMeta{})
	return !failure.Absent(err) && !failure.Forbidden(err) && !meta.IsNoMatchError(err)
}

func readDocument(ctx context.Context, e *verbs.Endpoint, path string, into any) error {
	data, err := e.Client.Read(ctx, rest.Request{Path: path, Verb: "get"})
	if err != nil {
		return err
	}
	return codec.UnmarshalJSON(data, into)
}
