package share

import "sync/atomic"

// chargeSize is the number of bytes that are allocated for each charge.
const chargeSize = 2 << 10

// Charges stand for the memory of an object or a part.
//
// A count of references to every allocation would take as much room as sharing
// saves, so memory is sampled, as a heap profile does. Every 2 KiB allocated
// make a charge, which belongs to the parts that were being built at that
// moment and goes with them into every object that reuses them. A set of objects
// takes as much memory as its distinct charges add up to.
type Charges []*charge

type charge struct {
	bytes   int32
	holders atomic.Int32
	listed  bool // for the builder that has the table; see distinct
}

// Bytes returns the memory of an object as if it shared nothing.
func (cs Charges) Bytes() (bytes int64) {
	for _, c := range cs {
		bytes += int64(c.bytes)
	}
	return bytes
}

// Hold adds an object to the set that is counted. It returns the memory that no
// other object in the set had.
func (cs Charges) Hold() (bytes int64) {
	for _, c := range cs {
		if c.holders.Add(1) == 1 {
			bytes += int64(c.bytes)
		}
	}
	return bytes
}

// Release undoes Hold. It returns the memory that no other object in the set has.
func (cs Charges) Release() (bytes int64) {
	for _, c := range cs {
		if c.holders.Add(-1) == 0 {
			bytes += int64(c.bytes)
		}
	}
	return bytes
}

func (cs Charges) held() bool {
	for _, c := range cs {
		if c.holders.Load() == 0 {
			return false
		}
	}
	return true
}

// Allocation estimates what the runtime sets aside for so many bytes.
func Allocation(size int) int {
	switch {
	case size <= 32:
		return (size + 7) &^ 7
	case size <= 256:
		return (size + 15) &^ 15
	case size <= 32<<10:
		return size + size/16
	}
	return size + 4<<10
}

// MapAllocation estimates the memory of a map, less what its entries point to.
func MapAllocation(entries, entrySize int) int {
	const header, groupSlots = 48, 8
	slots := groupSlots
	for entries > groupSlots && slots*7/8 < entries {
		slots *= 2
	}
	return header + Allocation(slots*(1+entrySize))
}
