package share

import (
	"math/rand/v2"
	"slices"
)

// Builder follows the making of one object: it finds and records the object's
// parts, and collects its charges.
type Builder struct {
	table   *Table // nil to share nothing
	charges Charges
	credit  int // bytes until the next charge
}

// NewBuilder starts an object. With a nil table it shares nothing, and only counts.
func NewBuilder(table *Table) *Builder {
	return &Builder{table: table, charges: make(Charges, 0, 12), credit: rand.IntN(chargeSize)}
}

// Charges ends the object, and returns its charges.
func (b *Builder) Charges() Charges { return b.distinct(0) }

// distinct returns a copy of the charges since a mark, having dropped their repeats.
// An object may have one small part hundreds of times, such as an empty map.
func (b *Builder) distinct(since Mark) Charges {
	kept := b.charges[:since]
	for _, c := range b.charges[since:] {
		if !c.listed {
			c.listed, kept = true, append(kept, c)
		}
	}
	b.charges = kept
	for _, c := range kept[since:] {
		c.listed = false
	}
	return slices.Clone(kept[since:])
}

// Spend notes memory that has been allocated for the object.
func (b *Builder) Spend(bytes int) {
	b.credit -= bytes
	if b.credit < 0 {
		b.charge()
	}
}

func (b *Builder) charge() {
	bytes := (chargeSize - 1 - b.credit) / chargeSize * chargeSize
	b.credit += bytes
	b.charges = append(b.charges, &charge{bytes: int32(bytes)})
	if b.table != nil {
		b.table.added += int64(bytes)
	}
}

// Mark is the point at which the making of a part began.
type Mark int

// Mark begins a part.
func (b *Builder) Mark() Mark { return Mark(len(b.charges)) }

// Discard forgets what has been spent since a mark.
func (b *Builder) Discard(since Mark) { b.charges = b.charges[:since] }

// Reuse returns a known part, which takes the place of whatever has been made
// since the mark, or nil. The result is valid until the next Add.
func (b *Builder) Reuse(key Key, since Mark) *Part {
	if b.table == nil {
		return nil
	}
	part := b.table.find(key)
	if part != nil {
		b.Discard(since)
		b.charges = append(b.charges, part.charges...)
	}
	return part
}

// Add records the part that has been made since the mark. It must never change again.
func (b *Builder) Add(key Key, since Mark, part Part) {
	if b.table == nil {
		return
	}
	if since < b.Mark() {
		part.charges = b.distinct(since)
	}
	b.table.add(key, part)
}

// Own reports whether a field, by its Go or JSON name, stays each object's own.
// These are the containers that careless code changes most, and the way to them,
// so that such a slip spoils one object and not all of its replicas.
func Own(name string) bool {
	switch name {
	case "Labels", "Annotations", "Finalizers", "Conditions", "Data", "Status",
		"labels", "annotations", "finalizers", "conditions", "data", "status", "metadata":
		return true
	}
	return false
}
