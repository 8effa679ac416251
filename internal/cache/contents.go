package cache

import (
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/transport/failure"
)

// This file tells a controller what it may conclude from a cache's contents.

// Covers reports whether a namespace is among those of the cache.
func (c *Cache) Covers(namespace string) bool {
	return len(c.Config.Namespaces) == 0 || c.feedFor(namespace) != nil
}

// Excludes reports whether an object is sure to stay out of the cache.
func (c *Cache) Excludes(obj metav1.Object) bool {
	byUID := c.Config.Shard.By == ByUID || c.Config.Shard.By == ByOwner && metav1.GetControllerOfNoCopy(obj) == nil
	if c.Config.Shard.Count > 1 && byUID && obj.GetUID() == "" {
		return true // it could land in any shard
	}
	return !c.Covers(obj.GetNamespace()) || c.Config.placeOf(obj, textFields(obj)) == outside
}

// Uninstalled reports whether the server says that it has no such resource, and so
// none of its objects. A cache that is refused for another reason proves nothing.
func (c *Cache) Uninstalled() bool {
	if !c.Config.Optional {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return failure.Unserved(c.refusal())
}

// Undecodable returns the errors of the objects whose latest version does not decode.
func (c *Cache) Undecodable() (faults []*UndecodableError) {
	for _, key := range c.Store.Stats().Faults {
		_, err := c.Store.Get(key.Namespace, key.Name)
		if fault, ok := errors.AsType[*UndecodableError](err); ok {
			faults = append(faults, fault)
		}
	}
	return faults
}
