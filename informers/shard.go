package informers

import (
	"fmt"
)

// Shard is one of Count disjoint shares of a resource's objects. The zero value
// is all of them. Replicas that agree on Count and By agree on every object.
type Shard struct {
	// Index counts from 0.
	Index, Count int
	By           ShardBy
}

// ShardBy says what decides an object's shard.
type ShardBy int

const (
	// ByUID spreads objects evenly. A server that honours shardSelector then
	// sends each replica only its share.
	ByUID ShardBy = iota
	// ByOwner puts an object in the shard that ByUID gives its controlling
	// owner. An object without one goes by its own UID.
	ByOwner
	// ByNamespace keeps each namespace's objects together, across resources.
	ByNamespace
)

// String describes the shard, as in "shard 0 of 3 ByUID".
func (s Shard) String() string {
	if s.Count <= 1 {
		return "unsharded"
	}
	by := map[ShardBy]string{ByUID: "ByUID", ByOwner: "ByOwner", ByNamespace: "ByNamespace"}[s.By]
	return fmt.Sprintf("shard %d of %d %s", s.Index, s.Count, by)
}
