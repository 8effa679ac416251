package model

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeskiff/skiff/internal/gen/naming"
	"github.com/kubeskiff/skiff/internal/gen/upstream"
)

// The weights from which a shape is unlikely, and all but impossible, to be
// like a type of Kubernetes by chance. A toleration weighs 6, and an affinity 13.
const (
	unusualWeight      = 6
	unmistakableWeight = 12
)

// weight measures how much a struct's shape says: one for each word of its
// keys, and up to two for what a field holds. A part counts no more than that,
// as anyone may put a well-known part into a type of their own.
func weight(t *Type) int {
	sum := 0
	for _, f := range t.Fields {
		sum += len(naming.Words(f.Key))
		base := f.Type.Base()
		if base.Name.Path == QuantityPackage || upstream.Named(base.Name) != nil {
			sum += 2
		}
		sum += min(len(base.Fields), 2)
	}
	return sum
}

// recognize returns the type of Kubernetes that the struct in a field is, or nil.
// That a type fits is not enough, as a name and a value fit a dozen. The lighter
// the shape, the more its descriptions or its place have to bear it out. Types
// of the group that is being generated are not considered.
func recognize(parent *Type, field *Field, group string) *upstream.Type {
	t := field.Type.Base()
	if known := upstream.Defined(t.reference); known != nil {
		if known.Group != group && fits(t, known) {
			return known
		}
		return nil
	}
	// Users expect a kind to have a spec and a status of its own.
	if len(t.Fields) == 0 || t.Fields[0].Number != 0 || t.chosen || isKindPart(parent, field) {
		return nil
	}
	var matches []match
	for _, known := range upstream.WithKey(t.Fields[0].Key) {
		if known.Group != group && hasEnoughOf(t, known) && fits(t, known) {
			if m := newMatch(parent, field, known); m.isPossible() {
				matches = append(matches, m)
			}
		}
	}
	if len(matches) == 0 {
		return nil
	}
	best := slices.MaxFunc(matches, match.compare)
	matches = slices.DeleteFunc(matches, func(m match) bool { return m.compare(best) < 0 })
	// Twins, such as the key selectors of secrets and config maps, differ only in meaning.
	isTwin := func(m match) bool {
		return m.known.Group == best.known.Group && m.known.Name.Name != best.known.Name.Name &&
			len(m.known.Fields) == len(best.known.Fields)
	}
	if !slices.ContainsFunc(matches, match.isConvincing) || best.weight < unmistakableWeight && slices.ContainsFunc(matches, isTwin) {
		return nil
	}
	return best.known
}

// hasEnoughOf reports whether t has most fields of a type, or those of an early release.
func hasEnoughOf(t *Type, known *upstream.Type) bool {
	have, all := len(t.Fields), len(known.Fields)
	if have >= all || 3*have >= 2*all {
		return true
	}
	isMissing := func(f upstream.Field) bool { return t.field(f.Key) == nil }
	return have > 1 && 2*have >= all && !slices.ContainsFunc(known.Fields[:have], isMissing)
}

// How well the key of a field speaks for a type.
const (
	unrelatedKey = iota
	relatedKey   // it has the start of the type's name, as tokenSecret has for SecretKeySelector
	usualKey     // it ends in a word under which Kubernetes holds the type, as extraEnv does
	tellingKey   // it ends in several such words, as imagePullSecrets does
	namingKey    // it ends in the type's name, as tolerations does
)

// A match is the evidence that a struct is a type of Kubernetes that fits it.
type match struct {
	t      *Type
	known  *upstream.Type
	weight int
	// Of the fields that Kubernetes describes, so many have a similar description, and so many the same.
	described, similar, same int
	// The schema requires a field that the Go type may leave out, or the reverse.
	stricter, looser bool
	key              int
	// placed says that the enclosing struct is much like one that holds the type under this key.
	placed bool
}

func newMatch(parent *Type, field *Field, known *upstream.Type) match {
	t := field.Type.Base()
	m := match{t: t, known: known, weight: weight(t), key: rateKey(cmp.Or(t.definition, field.Key), known)}
	for _, f := range t.Fields {
		goField := known.Field(f.Key)
		m.stricter = m.stricter || !f.Optional && !goField.Required
		m.looser = m.looser || f.Optional && goField.Required && !canBeNil(goField.Type)
		if goField.Doc == "" {
			continue
		}
		m.described++
		if isSimilar(f.Doc, goField.Doc) {
			m.similar++
		}
		if slices.Equal(words(f.Doc), words(goField.Doc)) {
			m.same++
		}
	}
	m.placed = slices.ContainsFunc(known.Holders, func(h upstream.Holder) bool { return h.Key == field.Key && resembles(parent, h.Parent) })
	return m
}

func rateKey(key string, known *upstream.Type) int {
	singular := func(name string) string { return naming.Singular(naming.Exported(name)) }
	key, name := singular(key), singular(known.Name.Name)
	if endsIn(key, name) {
		return namingKey
	}
	rating := unrelatedKey
	if strings.Contains(key, tellingStart(name)) {
		rating = relatedKey
	}
	for _, holder := range known.Holders {
		switch usual := singular(holder.Key); {
		case holder.Key == "spec" || !endsIn(key, usual):
		case len(naming.Words(usual)) > 1:
			return tellingKey
		default:
			rating = usualKey
		}
	}
	return rating
}

// tellingStart returns a name up to its first word that is not vague: ConfigMap for ConfigMapKeySelector.
func tellingStart(name string) string {
	words := naming.Words(name)
	if i := slices.IndexFunc(words, func(word string) bool { return !isVague(word) }); i >= 0 {
		return strings.Join(words[:i+1], "")
	}
	return name
}

func resembles(t *Type, known *upstream.Type) bool {
	shared := 0
	for _, f := range t.Fields {
		if known.Field(f.Key) != nil {
			shared++
		}
	}
	return shared > 1 && 3*shared >= 2*len(t.Fields)
}

func (m match) isComplete() bool { return len(m.t.Fields) == len(m.known.Fields) }

func (m match) isMostlyDescribed() bool { return 2*m.similar > m.described }

// isPossible reports whether nothing speaks against the match.
func (m match) isPossible() bool {
	switch {
	case m.known.StatusOnly && (m.similar < m.described || m.described == 0):
		// Many APIs copy the conditions of a built-in kind, and change a word.
		return false
	case m.weight >= unmistakableWeight:
		return true
	case m.stricter || m.t.authored != "" && m.t.authored != m.known.Name.Name:
		return false
	}
	// A few fields, such as the IP of a host alias, were optional in early releases.
	named := m.key == namingKey && len(naming.Words(m.known.Name.Name)) > 1 && m.isComplete()
	return !m.looser || named || m.t.authored != "" && m.isMostlyDescribed()
}

// isConvincing reports whether enough speaks for the match.
func (m match) isConvincing() bool {
	switch {
	case m.weight >= unmistakableWeight || m.isMostlyDescribed():
		return true
	case m.weight >= unusualWeight:
		return m.isComplete() || m.placed || m.key >= usualKey
	case !m.isComplete():
		return m.key == tellingKey || m.key == namingKey && len(m.t.Fields) > 2
	case m.placed || m.key >= tellingKey || m.t.atomic:
		// Kubernetes marks its references as atomic, which few other authors do.
		return true
	case m.known.Group != corev1.GroupName:
		// CRDs embed these less often, and many have a service of their own.
		return m.key == usualKey && m.weight > 4
	}
	// A key may name what a reference points to, but not every git is a GitRepoVolumeSource.
	isReference := endsIn(m.known.Name.Name, "Reference") || endsIn(m.known.Name.Name, "Selector")
	return m.key == relatedKey && isReference && m.weight > 2 || m.key == usualKey && m.weight > 3
}

func (m match) compare(other match) int {
	rank := func(m match) []int {
		placed, exact := 0, 0
		if m.placed {
			placed = 1
		}
		// A validating webhook also fits a mutating one. A small shape may well be an early release of a larger type.
		if m.isComplete() && m.weight >= unmistakableWeight {
			exact = 1
		}
		return []int{m.similar, placed, m.key, m.same, exact}
	}
	return slices.Compare(rank(m), rank(other))
}

// external returns the type that stands for a type of Kubernetes in the model.
func external(known *upstream.Type) *Type {
	if known.Go.Kind() == reflect.String {
		return &Type{Form: Plain, Name: known.Name}
	}
	return &Type{Form: External, Name: known.Name}
}

// endsIn reports whether the last words of a Go name are those of another.
func endsIn(name, ending string) bool {
	all, last := naming.Words(name), naming.Words(ending)
	return len(all) >= len(last) && slices.EqualFunc(all[len(all)-len(last):], last, strings.EqualFold)
}
