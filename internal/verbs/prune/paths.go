package prune

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeskiff/skiff/internal/codec/jsontags"
)

// paths holds what remains of each path that leads to or through a value. A
// step is a member's name, a list's index, a map's key or everyItem.
type paths [][]string

const everyItem = "*"

// item returns the paths that go on through an item of a list or map.
func (ps paths) item(key string) paths { return ps.follow(key, everyItem) }

// endHere reports whether a path names the value itself.
func (ps paths) endHere() bool {
	return slices.ContainsFunc(ps, func(path []string) bool { return len(path) == 0 })
}

// cover reports whether a path names the value at the given steps, or one that holds it.
func (ps paths) cover(steps []string) bool {
	for _, step := range steps {
		if ps.endHere() {
			break
		}
		ps = ps.item(step)
	}
	return ps.endHere()
}

func (ps paths) follow(step, alias string) (rest paths) {
	for _, path := range ps {
		if len(path) > 0 && (path[0] == step || path[0] == alias) {
			rest = append(rest, path[1:])
		}
	}
	return rest
}

// marks holds the caller's paths, from ApplyOptions.Zero and Only. It is nil
// where none leads, which is nearly everywhere.
type marks struct{ zero, only paths }

func (m marks) orNil() *marks {
	if len(m.zero) == 0 && len(m.only) == 0 {
		return nil
	}
	return &marks{m.zero, m.only}
}

func (m *marks) hasZero() bool { return m != nil && len(m.zero) > 0 }

func (m *marks) member(name string) *marks { return m.follow(name, name) }
func (m *marks) item(key string) *marks    { return m.follow(key, everyItem) }

func (m *marks) follow(step, alias string) *marks {
	if m == nil {
		return nil
	}
	return marks{m.zero.follow(step, alias), m.only.follow(step, alias)}.orNil()
}

func parsePaths(root *plan, option string, texts []string) (parsed paths, _ error) {
	for _, text := range texts {
		path, err := parsePath(root, text, option == "Only")
		if err != nil {
			return nil, fmt.Errorf("the path %q in ApplyOptions.%s: %w", text, option, err)
		}
		parsed = append(parsed, path)
	}
	return parsed, nil
}

// parsePath reads "spec.containers[0].tty" and checks it against the type, so
// that a misspelt path fails. A list or map without brackets means every item.
// With untyped, a path may go on into JSON of which the type says nothing.
func parsePath(p *plan, text string, untyped bool) (path []string, _ error) {
	if text == "" {
		return nil, errors.New("it is empty")
	}
	for text != "" {
		p = p.indirect()
		step, rest, bracketed, err := cutStep(text)
		i := slices.IndexFunc(p.fields, func(f field) bool { return f.Member == step })
		switch {
		case err != nil:
			return nil, err
		case p.elem != nil && bracketed:
			if p.kind != reflect.Map && step != everyItem && !isIndex(step) {
				return nil, fmt.Errorf("%q is not the index of a list item", step)
			}
			p = p.elem
		case p.kind == reflect.Map && p.elem.scalar(): // only a key can follow, as in data.app.conf
			step, rest = strings.TrimPrefix(text, "."), ""
		case p.kind == reflect.Map && p.elem.kind == reflect.Interface:
			p = p.elem
		case p.elem != nil:
			step, rest, p = everyItem, text, p.elem
		case i >= 0:
			p = p.fields[i].plan
		case untyped && (p.kind == reflect.Interface || p.kind == reflect.Invalid && jsontags.SelfEncoding(p.goType)):
			p = planFor(reflect.TypeFor[any]())
		default:
			return nil, fmt.Errorf("%s has no field with the JSON name %q", p.goType, step)
		}
		path, text = append(path, step), rest
	}
	return path, nil
}

// cutStep cuts ".name" or "[key]" off the start of text.
func cutStep(text string) (step, rest string, bracketed bool, _ error) {
	if inside, ok := strings.CutPrefix(text, "["); ok {
		step, rest, closed := strings.Cut(inside, "]")
		if !closed {
			return "", "", false, errors.New("a bracket is not closed")
		}
		return step, rest, true, nil
	}
	text = strings.TrimPrefix(text, ".")
	end := strings.IndexAny(text+".", ".[")
	return text[:end], text[end:], false, nil
}

func isIndex(step string) bool {
	_, err := strconv.ParseUint(step, 10, 31)
	return err == nil
}
