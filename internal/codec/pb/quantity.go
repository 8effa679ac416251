package pb

import (
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeskiff/skiff/internal/codec/intern"
)

// quantities remembers recent Quantity messages. They are slow to parse, and a
// cluster has few distinct ones.
type quantities [128]struct {
	message string
	value   resource.Quantity
}

// decode parses a Quantity message. With a nil target it only checks.
func (q *quantities) decode(message []byte, into *resource.Quantity) error {
	if len(message) == 0 {
		return nil
	}
	known := &q[intern.Slot(message)%uint64(len(q))]
	if known.message != string(message) {
		var parsed resource.Quantity
		if err := parsed.Unmarshal(message); err != nil {
			return err
		}
		known.message, known.value = string(message), parsed
	}
	if into != nil {
		*into = known.value.DeepCopy()
	}
	return nil
}
