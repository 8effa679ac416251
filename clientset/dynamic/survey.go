package dynamic

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/rest"
)

// survey holds objects as they were before their stage, or nil for one that did
// not exist. It may lack any.
type survey map[identity]*unstructured.Unstructured

// survey lists the collections that a stage has several objects in, which costs
// the server much less than a Get for each.
func (c *Client) survey(ctx context.Context, stage []*Result, concurrency int) survey {
	const (
		worthListing    = 4 // the fewest objects for which a list is made
		listedPerWanted = 4 // bounds the cost of a collection that is mostly other objects
	)
	type collection struct {
		members []*Result
		items   []*unstructured.Unstructured
		whole   bool
	}
	var collections []*collection
	byPlace := map[[3]string]*collection{}
	for _, r := range stage {
		place := [3]string{r.Manifest.Object.GetAPIVersion(), r.Resource.Plural, r.Manifest.Object.GetNamespace()}
		if byPlace[place] == nil {
			byPlace[place] = &collection{}
			collections = append(collections, byPlace[place])
		}
		byPlace[place].members = append(byPlace[place].members, r)
	}
	collections = slices.DeleteFunc(collections, func(in *collection) bool { return len(in.members) < worthListing })
	each(ctx, concurrency, collections, func(in *collection) {
		// A failure shows again in the Get, unless only listing is forbidden.
		if list, err := c.clientFor(in.members[0]).List(ctx, rest.ListOptions{Limit: int64(listedPerWanted * len(in.members))}); err == nil {
			in.items, in.whole = list.Items, list.Continue == ""
		}
	})
	found := survey{}
	for _, in := range collections {
		for _, r := range in.members {
			if in.whole {
				found[identityOf(r.Manifest.Object)] = nil
			}
		}
		for _, item := range in.items {
			found[identityOf(item)] = item
		}
	}
	return found
}

func (s survey) get(ctx context.Context, client ResourceClient, id identity) (*unstructured.Unstructured, error) {
	if obj, known := s[id]; known {
		return obj, nil
	}
	obj, err := client.Get(ctx, id.name, rest.GetOptions{})
	if failure.NotFound(err) && !errors.Is(err, rest.ErrNotServed) {
		return nil, nil
	}
	return obj, err
}
