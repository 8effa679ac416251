package informers

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"math/bits"

	"github.com/kubeskiff/skiff/internal/codec"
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

func (s Shard) validate(namespaced bool) error {
	if s.By == ByNamespace && s.Count > 1 && !namespaced {
		return errors.New("Options.Shard is ByNamespace, but the resource is cluster-scoped; use ByUID, or no shard")
	}
	if s.Index < 0 || s.Index >= max(s.Count, 1) || s.Count < 0 || s.By < ByUID || s.By > ByNamespace {
		return fmt.Errorf("Options.Shard has Index %d, Count %d and By %d; Index must be from 0 to Count-1, and By one of the constants", s.Index, s.Count, s.By)
	}
	return nil
}

func (s Shard) contains(id codec.Identity, owner *codec.Owner) bool {
	if s.Count <= 1 {
		return true
	}
	var hash uint64
	if s.By == ByNamespace {
		// The server's hash would put team-0 to team-99 nearly all in one shard.
		sum := sha256.Sum256([]byte(id.Namespace))
		hash = binary.BigEndian.Uint64(sum[:])
	} else {
		if s.By == ByOwner && owner != nil {
			id.UID = owner.UID
		}
		h := fnv.New64a()
		h.Write([]byte(id.UID))
		hash = h.Sum64()
	}
	index, _ := bits.Mul64(hash, uint64(s.Count))
	return index == uint64(s.Index)
}

// selector asks the server for the same objects as contains, where it can tell.
func (s Shard) selector() string {
	if s.Count <= 1 || s.By != ByUID {
		return ""
	}
	return fmt.Sprintf("shardRange(object.metadata.uid, '%s', '%s')", s.bound(s.Index), s.bound(s.Index+1))
}

// bound returns the least hash of a shard: index·2⁶⁴/Count, rounded up.
func (s Shard) bound(index int) string {
	if index == s.Count {
		return "0x10000000000000000"
	}
	least, _ := bits.Div64(uint64(index), uint64(s.Count-1), uint64(s.Count))
	return fmt.Sprintf("0x%016x", least)
}
