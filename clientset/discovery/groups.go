package discovery

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/codec"
)

// ServerGroups returns every group with its versions, the core group first.
func (c *Client) ServerGroups(ctx context.Context) (*metav1.APIGroupList, error) {
	groups, err := c.groups(ctx, codec.MediaJSON)
	if err != nil {
		return nil, err
	}
	list := &metav1.APIGroupList{TypeMeta: metav1.TypeMeta{Kind: "APIGroupList", APIVersion: "v1"}}
	for _, g := range groups {
		list.Groups = append(list.Groups, g.APIGroup)
	}
	return list, nil
}

// ServerGroup returns the versions of one group; "" is the core group.
func (c *Client) ServerGroup(ctx context.Context, name string) (*metav1.APIGroup, error) {
	if name == "" {
		core, err := c.root(ctx, "/api", codec.MediaJSON)
		if err != nil {
			return nil, err
		}
		if len(core) != 1 {
			return nil, lacks("/api", "core group")
		}
		return &core[0].APIGroup, nil
	}
	path, err := below("/apis", name)
	if err != nil {
		return nil, err
	}
	group, err := get[metav1.APIGroup](ctx, c, path)
	if err == nil && group.Name == "" {
		return nil, lacks(path, "group")
	}
	return group, err
}

// ServerResourcesForGroupVersion returns the resources and subresources of
// "v1", "apps/v1" or another group version. If the server has no such version,
// the error is [rest.ErrNotServed].
func (c *Client) ServerResourcesForGroupVersion(ctx context.Context, groupVersion string) (*metav1.APIResourceList, error) {
	path, err := groupVersionPath("", groupVersion)
	if err != nil {
		return nil, err
	}
	list, err := get[metav1.APIResourceList](ctx, c, path)
	if err == nil && list.GroupVersion == "" {
		return nil, lacks(path, "group version")
	}
	return list, err
}

// ServerGroupsAndResources returns every group, and the resources of each of
// its versions. If some versions cannot be read, it returns all the rest
// together with an [*UnavailableError].
func (c *Client) ServerGroupsAndResources(ctx context.Context) ([]*metav1.APIGroup, []*metav1.APIResourceList, error) {
	s, err := c.survey(ctx)
	if err != nil {
		return nil, nil, err
	}
	var (
		groups []*metav1.APIGroup
		lists  []*metav1.APIResourceList
	)
	for _, g := range s {
		groups = append(groups, &g.APIGroup)
		for _, v := range g.versions {
			if v.err == nil {
				lists = append(lists, v.resources)
			}
		}
	}
	return groups, lists, s.unavailable(query{anyGroup: true})
}

// ServerPreferredResources returns each resource once, in the best version that
// has it, and no subresources. If some versions cannot be read, it returns all
// the rest together with an [*UnavailableError].
func (c *Client) ServerPreferredResources(ctx context.Context) ([]*metav1.APIResourceList, error) {
	s, err := c.survey(ctx)
	if err != nil {
		return nil, err
	}
	var lists []*metav1.APIResourceList
	for _, g := range s {
		seen := map[string]bool{}
		for _, v := range g.versions {
			if v.err != nil {
				continue
			}
			v.resources.APIResources = slices.DeleteFunc(v.resources.APIResources, func(r metav1.APIResource) bool {
				return seen[r.Name] || isSubresource(r)
			})
			for _, r := range v.resources.APIResources {
				seen[r.Name] = true
			}
			if len(v.resources.APIResources) > 0 {
				lists = append(lists, v.resources)
			}
		}
	}
	return lists, s.unavailable(query{anyGroup: true})
}

func isSubresource(r metav1.APIResource) bool { return strings.Contains(r.Name, "/") }
