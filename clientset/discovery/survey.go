package discovery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/rest"
)

const (
	// acceptAggregated asks for all resources in one reply. A server that cannot
	// do that sends the names of its groups.
	acceptAggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json"
	// parallelReads bounds the requests for single group versions.
	parallelReads = 16
	// versionTimeout keeps an aggregated server that hangs from holding up the rest.
	versionTimeout = 10 * time.Second
)

// survey is all that a server offers, in its order of preference.
type survey []*group

type group struct {
	metav1.APIGroup
	versions []*groupVersion // the preferred one first
}

// groupVersion has, once surveyed, either its resources or an error.
type groupVersion struct {
	schema.GroupVersion
	resources *metav1.APIResourceList
	err       error
}

func (c *Client) survey(ctx context.Context) (survey, error) {
	s, err := c.groups(ctx, acceptAggregated)
	if err != nil {
		return nil, err
	}
	var reads sync.WaitGroup
	slots := make(chan struct{}, parallelReads)
	for v := range s.versions(query{anyGroup: true}) {
		if v.resources == nil && v.err == nil {
			slots <- struct{}{}
			reads.Go(func() {
				defer func() { <-slots }()
				c.complete(ctx, v)
			})
		}
	}
	reads.Wait()
	if ctx.Err() != nil { // the caller's deadline says nothing about the groups
		return nil, context.Cause(ctx)
	}
	return s, nil
}

func (c *Client) complete(ctx context.Context, v *groupVersion) {
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	v.resources, v.err = c.ServerResourcesForGroupVersion(ctx, v.String())
	if meta.IsNoMatchError(v.err) { // removed since it was listed; a gateway's 404 does not say that
		v.resources, v.err = newResourceList(v.GroupVersion), nil
	}
}

// groups reads both roots. A server that is reached directly, and not through
// the aggregator, may have no core group.
func (c *Client) groups(ctx context.Context, accept string) (survey, error) {
	core, err := c.root(ctx, "/api", accept)
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	named, err := c.root(ctx, "/apis", accept)
	if errors.Is(err, rest.ErrNotServed) {
		// It must not pass for the verdict on a kind.
		refusal, _ := errors.AsType[*apierrors.StatusError](err)
		return nil, explainGet("/apis", fmt.Errorf("%w; is this an API server?", refusal))
	}
	if err != nil {
		return nil, err
	}
	return append(core, named...), nil
}

// rootDocument is any of the three replies to /api and /apis.
type rootDocument struct {
	Kind      string                             `json:"kind"`
	Items     []apidiscoveryv2.APIGroupDiscovery `json:"items"`
	Groups    []metav1.APIGroup                  `json:"groups"`
	Versions  []string                           `json:"versions"`
	Addresses []metav1.ServerAddressByClientCIDR `json:"serverAddressByClientCIDRs"`
}

func (c *Client) root(ctx context.Context, path, accept string) (survey, error) {
	data, err := c.read(ctx, path, accept)
	if err != nil {
		return nil, err
	}
	document, err := decode[rootDocument](path, data)
	if err != nil {
		return nil, err
	}
	var s survey
	switch {
	case document.Kind == "APIGroupDiscoveryList":
		for _, item := range document.Items {
			s = append(s, fromAggregated(item))
		}
	case document.Kind == "APIGroupList" || document.Groups != nil:
		for _, g := range document.Groups {
			s = append(s, fromListed(g))
		}
	case document.Kind == "APIVersions" || document.Versions != nil:
		core := &group{APIGroup: metav1.APIGroup{ServerAddressByClientCIDRs: document.Addresses}}
		for _, version := range document.Versions {
			core.add(version)
		}
		s = survey{core}
	default:
		return nil, lacks(path, "groups")
	}
	return s, nil
}

// add appends a version. The first is the preferred one.
func (g *group) add(version string) *groupVersion {
	v := &groupVersion{GroupVersion: schema.GroupVersion{Group: g.Name, Version: version}}
	g.versions = append(g.versions, v)
	g.Versions = append(g.Versions, metav1.GroupVersionForDiscovery{GroupVersion: v.String(), Version: version})
	g.PreferredVersion = g.Versions[0]
	return v
}

func fromListed(listed metav1.APIGroup) *group {
	g := &group{APIGroup: listed}
	for _, version := range listed.Versions {
		at := len(g.versions)
		if version.Version == listed.PreferredVersion.Version {
			at = 0
		}
		g.versions = slices.Insert(g.versions, at, &groupVersion{GroupVersion: schema.GroupVersion{Group: g.Name, Version: version.Version}})
	}
	return g
}

var errStale = errors.New("the API server cannot reach the server behind it")

func fromAggregated(item apidiscoveryv2.APIGroupDiscovery) *group {
	g := &group{APIGroup: metav1.APIGroup{Name: item.Name}}
	for _, version := range item.Versions {
		v := g.add(version.Version)
		if version.Freshness == apidiscoveryv2.DiscoveryFreshnessStale {
			v.err = errStale
			continue
		}
		v.resources = newResourceList(v.GroupVersion)
		for _, r := range version.Resources {
			v.addResource(r)
		}
	}
	return g
}

func (v *groupVersion) addResource(r apidiscoveryv2.APIResourceDiscovery) {
	add := func(entry metav1.APIResource, kind *metav1.GroupVersionKind) {
		if kind == nil || kind.Kind == "" { // the entry only holds subresources
			return
		}
		entry.Kind, entry.Namespaced = kind.Kind, r.Scope == apidiscoveryv2.ScopeNamespace
		if kind.Version != "" && (kind.Group != v.Group || kind.Version != v.Version) {
			entry.Group, entry.Version = kind.Group, kind.Version
		}
		v.resources.APIResources = append(v.resources.APIResources, entry)
	}
	add(metav1.APIResource{
		Name: r.Resource, SingularName: r.SingularResource, Verbs: r.Verbs, ShortNames: r.ShortNames, Categories: r.Categories,
	}, r.ResponseKind)
	for _, sub := range r.Subresources {
		add(metav1.APIResource{Name: r.Resource + "/" + sub.Subresource, Verbs: sub.Verbs}, sub.ResponseKind)
	}
}

func newResourceList(gv schema.GroupVersion) *metav1.APIResourceList {
	return &metav1.APIResourceList{TypeMeta: metav1.TypeMeta{Kind: "APIResourceList", APIVersion: "v1"}, GroupVersion: gv.String()}
}
