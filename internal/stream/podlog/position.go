package podlog

import (
	"bytes"
	"time"
)

const anchorBytes = 256

// A position is how far a log has been delivered. A server can only restart a log
// at a whole second, and many lines can share a timestamp, so it is the latest
// run of lines with one timestamp and a count of bytes into that run.
type position struct {
	stamp     time.Time // of the run
	anchor    []byte    // the start of its first line; TailLines may have cut off earlier ones
	delivered int64
	latest    time.Time // stdout and stderr interleave, so this can be after stamp

	replaying bool  // a reopened log has yet to get past the position
	replayed  int64 // bytes of the run seen again
}

// rewind prepares for a log that starts again somewhere before the position.
func (p *position) rewind() { p.replaying, p.replayed = p.delivered > 0, 0 }

// peek is advance without moving.
func (p *position) peek(stamp time.Time, piece []byte) []byte {
	trial := *p
	trial.anchor = bytes.Clone(p.anchor)
	return trial.advance(stamp, piece)
}

// advance takes the next piece of a line, and returns the part that is new.
func (p *position) advance(stamp time.Time, piece []byte) []byte {
	if p.replaying && !stamp.After(p.latest) {
		if !stamp.Equal(p.stamp) || p.replayed == 0 && !bytes.HasPrefix(piece, p.anchor) {
			return nil
		}
		seen := min(p.delivered-p.replayed, int64(len(piece)))
		p.replayed += seen
		piece = piece[seen:]
		if p.replayed < p.delivered {
			return nil
		}
	}
	p.replaying = false
	if len(piece) == 0 {
		return nil // a run starts with its first byte
	}
	if !stamp.Equal(p.stamp) {
		p.stamp, p.delivered = stamp, 0
		p.anchor = append(p.anchor[:0], piece[:min(len(piece), anchorBytes)]...)
		if stamp.After(p.latest) {
			p.latest = stamp
		}
	}
	p.delivered += int64(len(piece))
	return piece
}
