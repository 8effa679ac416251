package pb

import (
	"errors"
	"reflect"
	"unsafe"

	"github.com/kubeskiff/skiff/internal/codec/intern"
	"github.com/kubeskiff/skiff/internal/codec/share"
)

// Options say what a decoded value may have in common with others.
type Options struct {
	// Lasting promises that the input never changes, so that long strings may
	// point into it. With a Builder, long byte slices may too.
	Lasting bool
	// Builder, if set, makes a read-only value, whose parts are shared.
	Builder *share.Builder
}

const (
	// A shorter string is left to the decoder's own table, which is cheaper.
	minSharedText = 48
	// A shorter value is not worth keeping the whole input alive for.
	minBorrowed = 256
)

// errScattered means that a field's values do not stand together, so that the
// later ones would change a part that is shared already. No server sends that.
var errScattered = errors.New("protobuf field is scattered")

// decodeShared falls back on sharing after the decode where it cannot share during it.
func (m *Message) decodeShared(data []byte, target reflect.Value, opts Options) (unknown bool, err error) {
	start := opts.Builder.Mark()
	unknown, err = m.run(data, target.UnsafePointer(), opts)
	if !errors.Is(err, errScattered) {
		return unknown, err
	}
	opts.Builder.Discard(start)
	target.Elem().SetZero()
	unknown, err = m.run(data, target.UnsafePointer(), Options{})
	if err == nil {
		opts.Builder.Share(target.Interface())
	}
	return unknown, err
}

// part fills a pointer, slice or map in the struct at p from the values that b
// starts with, of which the first ends at end. It returns the rest of b.
func (d *decoder) part(f *field, b []byte, end int, p unsafe.Pointer) (rest []byte, err error) {
	// A pointer and a map are one word, which is also the first of a slice.
	word, slice := (*unsafe.Pointer)(unsafe.Add(p, f.offset)), (*sliceHeader)(nil)
	if f.shape == repeated {
		slice = (*sliceHeader)(unsafe.Add(p, f.offset))
	}
	if *word != nil && (slice == nil || slice.len > 0) {
		return nil, errScattered
	}
	count := 1
	if f.shape != optional {
		more, size := measureRun(f.tag, b[end:])
		count, end = count+more, end+size
	}

	var key share.Key
	mark := d.Builder.Mark()
	if f.shared {
		// With the depth in the key, a known part is never one that is nested too deeply.
		key = share.KeyOf(f.salt+uint64(d.depth), borrow(b[:end]))
		if known := d.Builder.Reuse(key, mark); known != nil {
			*word = known.Value.(unsafe.Pointer)
			if slice != nil {
				slice.len, slice.cap = int(known.Len), int(known.Len)
			}
			d.unknown = d.unknown || known.Unknown
			return b[end:], nil
		}
	}

	unknownBefore := d.unknown
	d.unknown = false
	for run := b[:end]; len(run) > 0; {
		var next Field
		next, run, _ = Cut(run) // it has been cut before
		if err := d.field(f, next.Data, run, p); err != nil {
			return nil, err
		}
	}
	switch f.shape {
	case optional:
		d.Builder.Spend(share.Allocation(int(f.size)))
	case repeated:
		d.Builder.Spend(share.Allocation(count * int(f.size)))
		slice.cap = slice.len
	default:
		d.Builder.Spend(share.MapAllocation(count, int(f.size)))
	}
	if f.shared {
		d.Builder.Add(key, mark, share.Part{Value: *word, Len: int32(count), Unknown: d.unknown})
	}
	d.unknown = d.unknown || unknownBefore
	return b[end:], nil
}

func (d *decoder) text(data []byte) string {
	switch {
	case d.Lasting && len(data) >= minBorrowed:
		return borrow(data)
	case d.Builder == nil || len(data) < 2:
		return d.texts.String(data)
	case len(data) < minSharedText:
		known := &d.texts[intern.Slot(data)]
		if *known != string(data) {
			*known = string(data)
			d.Builder.Spend(share.Allocation(len(data)))
		}
		return *known
	}
	key, mark := share.KeyOf(0, borrow(data)), d.Builder.Mark()
	if known := d.Builder.Reuse(key, mark); known != nil {
		return unsafe.String(known.Value.(*byte), known.Len)
	}
	text := string(data)
	d.Builder.Spend(share.Allocation(len(text)))
	d.Builder.Add(key, mark, share.Part{Value: unsafe.StringData(text), Len: int32(len(text))})
	return text
}

// borrow returns data as a string, which is valid for as long as data does not change.
func borrow(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

func (d *decoder) bytes(data []byte) []byte {
	if d.Builder == nil || !d.Lasting || len(data) < minBorrowed {
		data = append([]byte{}, data...)
		d.spend(cap(data))
	}
	return data[:len(data):len(data)]
}

func (d *decoder) spend(bytes int) {
	if d.Builder != nil {
		d.Builder.Spend(bytes)
	}
}
