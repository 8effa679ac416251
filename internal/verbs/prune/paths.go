package prune

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// paths holds what remains of each path that leads to or through a value. A
// step is a member's name, a list's index, a map's key or everyItem.
type paths [][]string

const everyItem = "*"

// member returns the paths that go on through a struct's member.
func (ps paths) member(name string) paths { return ps.follow(name, name) }

// item returns the paths that go on through an item of a list or map.
func (ps paths) item(key string) paths { return ps.follow(key, everyItem) }

// endHere reports whether a path names the value itself.
func (ps paths) endHere() bool {
	return slices.ContainsFunc(ps, func(path []string) bool { return len(path) == 0 })
}

func (ps paths) follow(step, alias string) (rest paths) {
	for _, path := range ps {
		if len(path) > 0 && (path[0] == step || path[0] == alias) {
			rest = append(rest, path[1:])
		}
	}
	return rest
}

func parsePaths(root *plan, texts []string) (parsed paths, _ error) {
	for _, text := range texts {
		path, err := parsePath(root, text)
		if err != nil {
			return nil, fmt.Errorf("the path %q in ApplyOptions.Zero: %w", text, err)
		}
		parsed = append(parsed, path)
	}
	return parsed, nil
}

// parsePath reads "spec.containers[0].tty" and checks it against the type, so
// that a misspelt path fails. A list or map without brackets means every item.
func parsePath(p *plan, text string) (path []string, _ error) {
	if text == "" {
		return nil, errors.New("it is empty")
	}
	for text != "" {
		var step string
		if p = p.indirect(); p.elem != nil {
			step = everyItem
			if inside, bracketed := strings.CutPrefix(text, "["); bracketed {
				if step, text, bracketed = strings.Cut(inside, "]"); !bracketed {
					return nil, errors.New("a bracket is not closed")
				}
			}
			if _, err := strconv.ParseUint(step, 10, 31); err != nil && p.kind != reflect.Map && step != everyItem {
				return nil, fmt.Errorf("%q is not the index of a list item", step)
			}
			path, p = append(path, step), p.elem
			continue
		}
		text = strings.TrimPrefix(text, ".")
		end := strings.IndexAny(text+".", ".[")
		step, text = text[:end], text[end:]
		i := slices.IndexFunc(p.fields, func(f field) bool { return f.Member == step })
		if i < 0 {
			return nil, fmt.Errorf("%s has no field with the JSON name %q", p.goType, step)
		}
		path, p = append(path, step), p.fields[i].plan
	}
	return path, nil
}
