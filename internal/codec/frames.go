package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
)

const (
	minBuffer = 4 << 10
	// A buffer grows to this size while the source keeps filling it, and beyond
	// only for a frame that needs it.
	maxReadAhead = 128 << 10
	// A frame that claims more than this gets its room as its bytes arrive.
	maxUnproven = 32 << 20
)

// frames reads a stream into one buffer and hands out pieces of it.
type frames struct {
	source io.Reader
	limit  int
	buffer []byte
	unread []byte // within buffer
	filled bool   // the last read left no room
	taken  int64
}

// take returns the next n bytes, which are valid until the next call. The
// error is io.EOF only when not one of them came.
func (f *frames) take(n int) ([]byte, error) {
	for len(f.unread) < n {
		if err := f.fill(n); err != nil && len(f.unread) < n {
			if errors.Is(err, io.EOF) && len(f.unread) > 0 {
				err = io.ErrUnexpectedEOF
			}
			return nil, err
		}
	}
	data := f.unread[:n:n]
	f.unread = f.unread[n:]
	f.taken += int64(n)
	return data, nil
}

// frame is take for a size that came from the stream.
func (f *frames) frame(size uint64) ([]byte, error) {
	if size > uint64(f.limit) {
		return nil, TooLarge(f.limit)
	}
	data, err := f.take(int(size))
	return data, unexpected(err)
}

// fill reads once, after making room for a piece of n bytes.
func (f *frames) fill(n int) error {
	size := max(len(f.buffer), minBuffer)
	switch {
	case n > size && (size < maxUnproven || f.filled):
		size = min(n, max(2*size, maxUnproven))
		size += size / 8
	case f.filled && size < maxReadAhead:
		size *= 2
	case size > maxReadAhead*2 && n > binary.MaxVarintLen64 && n < size/4:
		size = max(n, maxReadAhead) // the run of large frames is over
	}
	if size != len(f.buffer) {
		f.buffer = make([]byte, size)
	}
	if cap(f.unread) != len(f.buffer) || len(f.unread) == 0 || &f.unread[0] != &f.buffer[0] {
		f.unread = f.buffer[:copy(f.buffer, f.unread)]
	}
	got, err := f.source.Read(f.buffer[len(f.unread):])
	f.unread = f.buffer[:len(f.unread)+got]
	f.filled = len(f.unread) == len(f.buffer)
	return err
}

// ReadByte lets package binary read varints.
func (f *frames) ReadByte() (byte, error) {
	data, err := f.take(1)
	if err != nil {
		return 0, err
	}
	return data[0], nil
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// ReadLimited reads all of source into an empty buffer, and returns its bytes.
// More than limit bytes are ErrTooLarge.
func ReadLimited(into *bytes.Buffer, source io.Reader, limit int) ([]byte, error) {
	_, err := into.ReadFrom(io.LimitReader(source, min(int64(limit), math.MaxInt64-1)+1))
	switch {
	case into.Len() > limit:
		*into = bytes.Buffer{} // too large to keep in a pool
		return nil, TooLarge(limit)
	case err != nil:
		return nil, err
	}
	return into.Bytes(), nil
}

// rationed stops a JSON decoder from buffering more than one object's worth.
// It also keeps the source's own error apart from the decoder's.
type rationed struct {
	source io.Reader
	limit  int
	left   int
	err    error
}

// renew starts the ration for the next object, part of which is already read.
func (r *rationed) renew(buffered int) { r.left = r.limit - min(buffered, r.limit/2) }

func (r *rationed) Read(p []byte) (int, error) {
	if r.left <= 0 {
		r.err = TooLarge(r.limit)
		return 0, r.err
	}
	n, err := r.source.Read(p[:min(len(p), r.left)])
	r.left -= n
	if err != nil {
		r.err = unexpected(err)
	}
	return n, err
}

// explain tells a source that failed or ended early from one that sent nonsense.
func (r *rationed) explain(err error) error {
	if r.err != nil && errors.Is(unexpected(err), r.err) {
		return r.err
	}
	return corrupt(err)
}
