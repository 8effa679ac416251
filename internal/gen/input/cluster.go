package input

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/codec/documents"
	"github.com/kubeskiff/skiff/rest"
)

// Fetch returns the documents that define a group on a live server. It prefers
// the group's CRDs, which are exact. For a built-in or aggregated group, or a
// user who may not read CRDs, it returns OpenAPI documents.
func Fetch(ctx context.Context, client *rest.Client, group string) ([]documents.Document, error) {
	s := server{client}
	versions := []string{"/api/v1"}
	if group != coreGroup {
		var found metav1.APIGroup
		if err := s.decode(ctx, "/apis/"+url.PathEscape(group), &found); apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("the cluster does not serve the group %q", group)
		} else if err != nil {
			return nil, err
		}
		versions = nil
		for _, v := range found.Versions {
			versions = append(versions, "/apis/"+url.PathEscape(group)+"/"+url.PathEscape(v.Version))
		}
	}

	var crds, openAPI []string
	seen := map[string]bool{}
	for _, version := range versions {
		var list metav1.APIResourceList
		if err := s.decode(ctx, version, &list); err != nil {
			return nil, err
		}
		for _, r := range list.APIResources {
			if !strings.Contains(r.Name, "/") && !seen[r.Name] {
				seen[r.Name] = true
				crds = append(crds, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/"+url.PathEscape(r.Name+"."+group))
			}
		}
		openAPI = append(openAPI, "/openapi/v3"+version)
	}
	docs, err := s.read(ctx, crds...)
	if unavailable(err) {
		docs, err = s.read(ctx, openAPI...)
	}
	if unavailable(err) {
		docs, err = s.read(ctx, "/openapi/v2")
	}
	return docs, err
}

func unavailable(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) }

type server struct{ client *rest.Client }

func (s server) read(ctx context.Context, paths ...string) ([]documents.Document, error) {
	var docs []documents.Document
	for _, path := range paths {
		body, err := s.get(ctx, path)
		if err != nil {
			return nil, err
		}
		more, err := documents.Read(bytes.NewReader(body), path)
		if err != nil {
			return nil, err
		}
		docs = append(docs, more...)
	}
	return docs, nil
}

func (s server) decode(ctx context.Context, path string, into any) error {
	body, err := s.get(ctx, path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, into); err != nil {
		return fmt.Errorf("decode %s: %w", path, err)
	}
	return nil
}

func (s server) get(ctx context.Context, path string) ([]byte, error) {
	body, err := s.client.Read(ctx, rest.Request{Path: path, Header: http.Header{"Accept": {rest.ContentTypeJSON}}})
	if err != nil {
		return nil, fmt.Errorf("get %s: %w", path, err)
	}
	return body, nil
}
