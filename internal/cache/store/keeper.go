package store

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/kubeskiff/skiff/internal/codec/share"
)

const (
	// A view is kept when it is read twice within keepFor, and until it has not
	// been read for that long.
	keepFor     = maxIdle * sweepPeriod
	sweepPeriod = 30 * time.Second
	maxIdle     = 5 // sweeps

	// The table of parts has room for a few of each object's, and fewer of a small
	// one's. Reads in passing find little but the parts of the objects just before them.
	partsPerObject     = 8
	packedBytesPerPart = 256
	minParts, maxParts = 1 << 10, 1 << 15
)

// keeper holds on to the views that a program keeps reading, within a cap if one
// is set, and to the table through which views share their parts.
type keeper struct {
	limit    int64
	rootSize int64        // the memory of a view, less what it points to
	none     any          // a nil object, since an atomic.Value cannot be emptied
	held     atomic.Int64 // the memory of the kept views
	objects  atomic.Int64 // in the store
	packed   atomic.Int64 // the size of their packed forms

	mu       sync.Mutex // guards the next three, view.slot, Entry.retired, and writes to Entry.kept and Entry.object
	ring     []*Entry   // those whose views are kept
	hand     int        // where eviction goes on
	sweeping bool       // a timer is set

	// The table is left to the collector, with all its parts, unless most objects
	// are kept and have those parts anyway. It is then pinned.
	tableMu    sync.Mutex // guards the next two, and the table's content
	table      weak.Pointer[share.Table]
	pinned     *share.Table
	mostlyKept bool         // written under both locks
	pinnedSize atomic.Int64 // of the table itself
}

// bytes returns the memory that the keeper holds on to.
func (k *keeper) bytes() int64 { return k.held.Load() + k.pinnedSize.Load() }

// viewedAgain notes a read of the entry's view, and reports whether there was
// another not long before.
func (e *Entry) viewedAgain() bool {
	now := uint32(time.Now().Unix()) // a step of the clock costs at most one decode
	return now-e.viewedAt.Swap(now) <= uint32(keepFor/time.Second)
}

// mayFit guesses, without decoding, whether keep would take the entry's view.
func (k *keeper) mayFit(e *Entry, evict bool) bool {
	size := k.rootSize + int64(e.wireSize())
	return size <= k.limit && (evict || size <= k.limit-k.bytes())
}

// keep holds on to an entry's view. If that would pass the cap, it evicts others
// or, without evict, gives up.
func (k *keeper) keep(e *Entry, v *view, evict bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if e.retired || e.kept.Load() != nil || v.charges.Bytes()+k.rootSize > k.limit {
		return
	}
	k.held.Add(v.charges.Hold() + k.rootSize)
	for evict && k.bytes() > k.limit && len(k.ring) > 0 {
		k.hand = (k.hand + 1) % len(k.ring)
		if candidate := k.ring[k.hand]; !candidate.idle.CompareAndSwap(0, 1) { // its second chance
			k.drop(candidate)
		}
	}
	if k.bytes() > k.limit {
		k.held.Add(-v.charges.Release() - k.rootSize)
		return
	}
	v.slot, k.ring = int32(len(k.ring)), append(k.ring, e)
	e.kept.Store(v)
	e.object.Store(v.object)
	k.noteShare()
	if !k.sweeping {
		k.sweepLater()
	}
}

// retire lets go of the view of an entry that has left the store.
func (k *keeper) retire(e *Entry) {
	k.mu.Lock()
	defer k.mu.Unlock()
	e.retired = true
	if e.kept.Load() != nil {
		k.drop(e)
	}
}

func (k *keeper) drop(e *Entry) {
	v := e.kept.Load()
	swapOut(&k.ring, int(v.slot)).kept.Load().slot = v.slot
	e.kept.Store(nil)
	e.object.Store(k.none)
	k.held.Add(-v.charges.Release() - k.rootSize)
	e.idle.Store(0)
	e.copies.Store(0)
	k.noteShare()
}

// noteShare follows a change in the share of the objects that are kept.
func (k *keeper) noteShare() {
	mostly := len(k.ring) > 0 && 2*int64(len(k.ring)) >= k.objects.Load() && k.held.Load() < k.limit/2
	if mostly != k.mostlyKept {
		table := k.borrowTable(true)
		k.mostlyKept = mostly
		k.returnTable(table)
	}
}

// sweepLater sets a timer, which does not keep a stopped informer's store alive.
func (k *keeper) sweepLater() {
	k.sweeping = true
	pointer := weak.Make(k)
	time.AfterFunc(sweepPeriod, func() {
		if k := pointer.Value(); k != nil {
			k.sweep()
		}
	})
}

// sweep lets go of the views that have not been read for keepFor.
func (k *keeper) sweep() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, e := range slices.Backward(k.ring) { // a drop moves only an entry that has been passed
		if e.idle.Add(1) > maxIdle {
			k.drop(e)
		}
	}
	k.noteShare()
	if len(k.ring) == 0 {
		k.ring, k.sweeping = nil, false
		return
	}
	k.sweepLater()
}

// borrowTable returns the table of parts, locked.
func (k *keeper) borrowTable(passing bool) *share.Table {
	k.tableMu.Lock()
	table := k.table.Value()
	if table == nil {
		table = new(share.Table)
		k.table = weak.Make(table)
	}
	table.Limit = minParts
	if !passing {
		parts := min(partsPerObject*k.objects.Load(), k.packed.Load()/packedBytesPerPart, k.limit>>10)
		table.Limit = int(max(minParts, min(parts, maxParts)))
	}
	return table
}

func (k *keeper) returnTable(table *share.Table) {
	defer k.tableMu.Unlock()
	if !k.mostlyKept {
		k.pinned = nil
		k.pinnedSize.Store(0)
		return
	}
	table.Prune(64<<10 + k.held.Load()/8)
	k.pinned = table
	k.pinnedSize.Store(table.Size())
}
