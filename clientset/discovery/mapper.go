package discovery

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/internal/verbs/apigroup"
	"github.com/kubeskiff/skiff/rest"
)

// ErrAmbiguous is the error for a name that several custom groups share.
var ErrAmbiguous = errors.New("the name is ambiguous")

// ResourceFor maps a name as kubectl takes it: a plural, singular, kind or short
// name in any case, with an optional group, or version and group, as in "deploy",
// "deployments.apps" or "Deployment.v1.apps". The version defaults to the best
// that has the resource. A name that several groups share means the first in
// the server's order if that is Kubernetes's own, and is [ErrAmbiguous] otherwise.
//
// Caching and the other errors are those of [Client.ResourceForKind].
func (c *Client) ResourceFor(ctx context.Context, name string) (typed.Resource, error) {
	bare, qualifier, qualified := strings.Cut(strings.ToLower(name), ".")
	if bare == "" {
		return typed.Resource{}, fmt.Errorf("find resource %q: the name is empty", name)
	}
	scopes := []query{{group: qualifier, anyGroup: !qualified}}
	if version, group, ok := strings.Cut(qualifier, "."); ok {
		scopes = append(scopes, query{group: group, version: version})
	} else if qualifier == "v1" {
		scopes = append(scopes, query{version: qualifier})
	}
	r, err := c.lookUp(ctx, scopes,
		func(r *metav1.APIResource) bool {
			return r.Name == bare || r.SingularName == bare || strings.EqualFold(r.Kind, bare)
		},
		func(r *metav1.APIResource) bool { return slices.Contains(r.ShortNames, bare) },
	)
	if err != nil {
		resource := schema.GroupVersionResource{Group: qualifier, Resource: bare}
		return r, explain(fmt.Errorf("find resource %q: %w", name, err),
			&meta.NoResourceMatchError{PartialResource: resource}, &meta.AmbiguousResourceError{PartialResource: resource})
	}
	return r, nil
}

// ResourceForKind maps a kind. An empty Version means the best that has it.
//
// Answers come from a cache. A miss waits for a refresh, which concurrent
// callers share and whose rate is limited, so a CRD is found as soon as the
// server lists it. The error for a kind that the server lacks is
// [rest.ErrNotServed], and satisfies meta.IsNoMatchError. It is an
// [*UnavailableError] instead if a group that might have the kind cannot be read.
func (c *Client) ResourceForKind(ctx context.Context, kind schema.GroupVersionKind) (typed.Resource, error) {
	if kind.Kind == "" {
		return typed.Resource{}, fmt.Errorf("find a kind in %q: the kind is empty", kind.GroupVersion())
	}
	r, err := c.lookUp(ctx, []query{{group: kind.Group, version: kind.Version}},
		func(r *metav1.APIResource) bool { return r.Kind == kind.Kind })
	if err != nil {
		return r, explain(fmt.Errorf("find kind %q in %q: %w", kind.Kind, strings.TrimSuffix(kind.GroupVersion().String(), "/"), err),
			&meta.NoKindMatchError{GroupKind: kind.GroupKind(), SearchedVersions: strings.Fields(kind.Version)}, &meta.AmbiguousKindError{PartialKind: kind})
	}
	return r, nil
}

// errNoMatch is the verdict of discovery that was read, as opposed to a 404 on the way to it.
var errNoMatch = fmt.Errorf("%w", rest.ErrNotServed)

// explain adds to a failed look-up the error that a RESTMapper would return.
func explain(err, noMatch, ambiguous error) error {
	switch {
	case errors.Is(err, errNoMatch):
		return failure.Also(err, noMatch)
	case errors.Is(err, ErrAmbiguous):
		return failure.Also(err, ambiguous)
	}
	return failure.WithStatus(err)
}

// Invalidate empties the cache. Call it after removing or redefining a CRD,
// which would otherwise map as before for up to ten minutes.
func (c *Client) Invalidate() { c.cache.invalidate() }

// query is where to look. An empty version stands for all.
type query struct {
	group, version string
	anyGroup       bool
}

func (s survey) versions(q query) iter.Seq[*groupVersion] {
	return func(yield func(*groupVersion) bool) {
		for _, g := range s {
			if !q.anyGroup && g.Name != q.group {
				continue
			}
			for _, v := range g.versions {
				if (q.version == "" || v.Version == q.version) && !yield(v) {
					return
				}
			}
		}
	}
}

type matcher func(*metav1.APIResource) bool

// lookUp tries each matcher in each scope, in order.
func (c *Client) lookUp(ctx context.Context, scopes []query, matchers ...matcher) (found typed.Resource, err error) {
	err = c.cache.search(ctx, func(s survey) (err error) {
		for _, q := range scopes {
			for _, matches := range matchers {
				if candidates := s.candidates(q, matches); len(candidates) > 0 {
					found, err = choose(candidates)
					return err
				}
			}
		}
		for _, q := range scopes {
			if err := s.unavailable(q); err != nil {
				return err
			}
		}
		return errNoMatch
	})
	return found, err
}

// candidates returns the best match of each group.
func (s survey) candidates(q query, matches matcher) []typed.Resource {
	var found []typed.Resource
	for v := range s.versions(q) {
		if v.err != nil || len(found) > 0 && found[len(found)-1].Group == v.Group {
			continue
		}
		for i := range v.resources.APIResources {
			if r := &v.resources.APIResources[i]; matches(r) && !isSubresource(*r) {
				found = append(found, typed.Resource{Group: v.Group, Version: v.Version, Kind: r.Kind, Plural: r.Name, Namespaced: r.Namespaced})
				break
			}
		}
	}
	return found
}

func choose(candidates []typed.Resource) (typed.Resource, error) {
	first := candidates[0]
	if len(candidates) == 1 || apigroup.Official(first.Group) {
		return first, nil
	}
	names := make([]string, len(candidates))
	for i, r := range candidates {
		names[i] = r.GroupResource().String()
	}
	return typed.Resource{}, fmt.Errorf("%w; use one of %s", ErrAmbiguous, strings.Join(names, ", "))
}
