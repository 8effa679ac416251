package verbs

import (
	"bytes"
	"errors"
	"io"
)

const (
	spoolChunk = 64 << 10
	maxSpooled = 16 << 20
)

// spool takes a page off the network before All yields any of it, so that a
// slow caller does not run into the server's timeout. Pages reuse its chunks.
type spool struct{ chunks [][]byte }

// fill reads ahead, and returns a reader of all that source had.
func (s *spool) fill(source io.Reader) (io.Reader, error) {
	var parts []io.Reader
	for i := range maxSpooled / spoolChunk {
		if i == len(s.chunks) {
			s.chunks = append(s.chunks, make([]byte, spoolChunk))
		}
		n, err := 0, error(nil)
		for n < spoolChunk && err == nil {
			var more int
			more, err = source.Read(s.chunks[i][n:])
			n += more
		}
		parts = append(parts, bytes.NewReader(s.chunks[i][:n]))
		if errors.Is(err, io.EOF) {
			return io.MultiReader(parts...), nil
		} else if err != nil {
			return nil, err
		}
	}
	return io.MultiReader(append(parts, source)...), nil
}
