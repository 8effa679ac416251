package controller

import (
	"encoding/binary"
	"slices"
	"time"
	"unique"

	"k8s.io/apimachinery/pkg/types"
)

// record describes a pass that has ended.
type record struct {
	id            passID
	started       time.Time
	took          time.Duration
	outcome       Outcome
	causes, steps []step
}

func (r *record) wrote() bool {
	return slices.ContainsFunc(r.steps, func(s step) bool { return s.action.Value().write })
}

// packedRecord is a record in about a tenth of the memory, since one or two are kept for
// every object. It is a series of varints: an action is its number in an actionTable, and
// a name is the length of what it shares with the object's own, and then the rest as text.
type packedRecord string

var outcomes = []Outcome{Succeeded, Requeued, Waiting, Failed, Panicked, GaveUp}

func (p packedRecord) outcome() Outcome { return outcomes[p[0]] }

// actionTable numbers the few different actions of a controller. The zero value is empty.
type actionTable struct {
	actions []unique.Handle[action]
	numbers map[unique.Handle[action]]uint64
}

func (t *actionTable) number(a unique.Handle[action]) uint64 {
	number, known := t.numbers[a]
	if !known {
		number = uint64(len(t.actions))
		t.actions = append(t.actions, a)
		put(&t.numbers, a, number)
	}
	return number
}

func (t *actionTable) pack(object types.NamespacedName, r *record) packedRecord {
	b := append(make([]byte, 0, 256), byte(slices.Index(outcomes, r.outcome)))
	for _, number := range []uint64{uint64(r.id), uint64(r.started.UnixNano()), uint64(r.took)} {
		b = binary.AppendUvarint(b, number)
	}
	for _, steps := range [][]step{r.causes, r.steps} {
		b = binary.AppendUvarint(b, uint64(len(steps)))
		for _, s := range steps {
			b = binary.AppendUvarint(b, t.number(s.action))
			b = appendName(b, s.key.Namespace, object.Namespace)
			b = appendName(b, s.key.Name, object.Name)
		}
	}
	return packedRecord(b)
}

func appendName(b []byte, name, model string) []byte {
	shared := 0
	for shared < min(len(name), len(model)) && name[shared] == model[shared] {
		shared++
	}
	b = binary.AppendUvarint(b, uint64(shared))
	b = binary.AppendUvarint(b, uint64(len(name)-shared))
	return append(b, name[shared:]...)
}

func (t *actionTable) unpack(object types.NamespacedName, p packedRecord) *record {
	rest := []byte(p[1:])
	number := func() uint64 {
		n, size := binary.Uvarint(rest)
		rest = rest[size:]
		return n
	}
	name := func(model string) string {
		shared, size := number(), number()
		name := model[:shared] + string(rest[:size])
		rest = rest[size:]
		return name
	}
	steps := func() []step {
		steps := make([]step, number())
		for i := range steps {
			steps[i] = step{t.actions[number()], types.NamespacedName{Namespace: name(object.Namespace), Name: name(object.Name)}}
		}
		return steps
	}
	return &record{
		outcome: p.outcome(), id: passID(number()), started: time.Unix(0, int64(number())), took: time.Duration(number()),
		causes: steps(), steps: steps(),
	}
}
