package model

import (
	"errors"
	"fmt"
	"go/token"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/upstream"
)

// Pins holds the names that the user chose for the types of fields. It is a
// flag.Value that takes "Kind.spec.field=Name".
type Pins []*pin

type pin struct {
	path, name string
	known      *upstream.Type // if the name is that of a type of Kubernetes
	used       bool
}

// Set adds a pin.
func (p *Pins) Set(text string) error {
	i := strings.LastIndex(text, "=")
	if i < 0 || !strings.Contains(text[:i], ".") {
		return errors.New("write a kind, the path of a field and a name, as in Pipeline.spec.tasks=PipelineTask")
	}
	added := &pin{path: text[:i], name: text[i+1:]}
	if !token.IsIdentifier(added.name) || !token.IsExported(added.name) {
		added.known = upstream.Spelled(added.name)
		if added.known == nil {
			return fmt.Errorf("%q is neither an exported Go name nor a type of Kubernetes such as corev1.Probe", added.name)
		}
	}
	for _, other := range *p {
		if other.path == added.path {
			return fmt.Errorf("%s is named %s already", other.path, other.name)
		}
	}
	*p = append(*p, added)
	return nil
}

// String returns nothing, as the flag has no default to show.
func (p *Pins) String() string { return "" }

// Check returns an error for a pin that no call of Build had a field for.
func (p Pins) Check() error {
	for _, pin := range p {
		if !pin.used {
			return pin.errorf("the input has no field with this path that holds an object or an enum")
		}
	}
	return nil
}

func (p *pin) errorf(format string, args ...any) error {
	return fmt.Errorf("-name %s=%s: %w", p.path, p.name, fmt.Errorf(format, args...))
}

// follow returns the fields that lead from t along a path, or nil. A key may hold dots.
func follow(t *Type, path string) []*Field {
	for i := range t.Fields {
		f := &t.Fields[i]
		if path == f.Key {
			return []*Field{f}
		}
		if rest, ok := strings.CutPrefix(path, f.Key+"."); ok {
			if below := follow(f.Type.Base(), rest); below != nil {
				return append([]*Field{f}, below...)
			}
		}
	}
	return nil
}
