package cache

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"strconv"

	"k8s.io/apimachinery/pkg/sharding"

	"github.com/kubeskiff/skiff/internal/codec"
)

// Shard is one of Count disjoint shares of a resource's objects, as in
// informers.Shard.
type Shard struct{ Index, Count, By int }

// What decides an object's shard, in the order of informers.ShardBy.
const (
	ByUID = iota
	ByOwner
	ByNamespace
)

func (s Shard) check(namespaced bool) error {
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
		hash, _ = strconv.ParseUint(sharding.HashField(string(id.UID)), 16, 64) // it is always 16 hex digits
	}
	index, _ := bits.Mul64(hash, uint64(s.Count))
	return index == uint64(s.Index)
}

// selector asks the server for the same objects as contains, where it can tell.
func (s Shard) selector() string {
	if s.Count <= 1 || s.By != ByUID {
		return ""
	}
	share := sharding.ShardRangeRequirement{Key: "object.metadata.uid", Start: s.bound(s.Index), End: s.bound(s.Index + 1)}
	return sharding.NewSelector(share).String()
}

// bound returns the least hash of a shard: index·2⁶⁴/Count, rounded up.
func (s Shard) bound(index int) string {
	if index == s.Count {
		return "0x10000000000000000"
	}
	least, _ := bits.Div64(uint64(index), uint64(s.Count-1), uint64(s.Count))
	return fmt.Sprintf("0x%016x", least)
}
