// Package intern shares the strings that objects of one kind keep repeating,
// so that a repeat costs neither an allocation nor memory.
package intern

import "encoding/binary"

const (
	// Slots is the number of strings that a Table holds.
	Slots = 1 << slotBits
	// MaxLength is the length of the longest string worth sharing.
	MaxLength = 128

	slotBits = 10
)

// Table remembers recent short strings. Each is an allocation of its own, so
// keeping one holds nothing else alive. The zero value is ready for one
// goroutine to use.
type Table [Slots]string

// String returns data as a string.
func (t *Table) String(data []byte) string {
	if len(data) < 2 || len(data) > MaxLength {
		return string(data)
	}
	known := &t[Slot(data)]
	if *known != string(data) {
		*known = string(data)
	}
	return *known
}

// Slot hashes the length and both ends of data, which must not be empty, to a
// number below Slots.
func Slot(data []byte) uint64 {
	n := len(data)
	var head, tail uint64
	switch {
	case n >= 8:
		head, tail = binary.LittleEndian.Uint64(data), binary.LittleEndian.Uint64(data[n-8:])
	case n >= 4:
		head, tail = uint64(binary.LittleEndian.Uint32(data)), uint64(binary.LittleEndian.Uint32(data[n-4:]))
	default:
		head, tail = uint64(data[0])<<8|uint64(data[n/2]), uint64(data[n-1])
	}
	const golden = 0x9e3779b97f4a7c15
	return ((head+uint64(n))*golden ^ tail) * golden >> (64 - slotBits)
}
