package store

import (
	"sync/atomic"

	"github.com/klauspost/compress/s2"
)

const (
	dictionarySize = 24 << 10
	// Larger objects have enough of themselves to refer to.
	maxDictionaryObject = 48 << 10
	// After trialPeriod bytes of objects, a new dictionary is sampled and tried
	// on trialObjects of them.
	trialPeriod  = 2 << 20
	trialObjects = 12
)

// dictionary is a sample of objects that others are compressed against. It
// lives as long as any entry that uses it.
type dictionary struct {
	decoder *s2.Dict
	entries int // in the store; guarded by its lock
}

// encoder holds a dictionary's search table, which entries have no need of.
type encoder struct {
	*s2.Dict
	dictionary *dictionary
}

// dictionaries keeps the dictionary in step with the objects: from time to
// time it samples a rival, and adopts it if it would pay for its own memory.
type dictionaries struct {
	current *encoder
	// crowded is set while old dictionaries hold more than their share of the
	// store, so that churn cannot pile them up.
	crowded atomic.Bool

	rest       int // bytes of objects to pass before the next sample
	sample     []*Entry
	sampleSize int
	trial      trial
}

type trial struct {
	rival               *encoder
	objects, raw, saved int
}

// learn takes note of an entry that has just been packed from data.
func (d *dictionaries) learn(e *Entry, data []byte, buffer *[]byte) {
	switch {
	case d.rest > 0:
		d.rest -= len(data)
	case d.trial.rival != nil:
		d.try(e, data, buffer)
	default:
		d.sample, d.sampleSize = append(d.sample, e), d.sampleSize+len(data)
		if d.sampleSize < dictionarySize {
			return
		}
		d.trial.rival = newEncoder(d.sample, buffer)
		d.sample, d.sampleSize = nil, 0
		if d.current == nil {
			d.endTrial(true)
		}
	}
}

func (d *dictionaries) try(e *Entry, data []byte, buffer *[]byte) {
	t := &d.trial
	*buffer = t.rival.Encode(*buffer, data)
	t.objects, t.raw, t.saved = t.objects+1, t.raw+len(data), t.saved+len(e.packed)-len(*buffer)
	if t.objects == trialObjects {
		savedInPeriod := int64(t.saved) * trialPeriod / int64(t.raw+1)
		d.endTrial(savedInPeriod > dictionarySize && !d.crowded.Load())
	}
}

func (d *dictionaries) endTrial(adopt bool) {
	if adopt {
		d.current = d.trial.rival
	}
	d.trial, d.rest = trial{}, trialPeriod
}

func newEncoder(sample []*Entry, buffer *[]byte) *encoder {
	const slack = 16 // with this much spare capacity, s2 uses the bytes in place
	content := make([]byte, 0, dictionarySize)
	for _, e := range sample {
		data := e.unpack(buffer).Data
		content = append(content, data[:min(len(data), cap(content)-slack-len(content))]...)
	}
	return &encoder{s2.MakeDict(content, nil), &dictionary{decoder: s2.MakeDict(content, nil)}}
}
