package carry

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"github.com/kubeskiff/skiff/internal/codec"
)

type value = codec.Raw

// Scope says how much of what is wanted the caller stands behind. The scopes
// differ in a member that the Go type always writes and the stored object lacks.
type Scope int

const (
	// Changes leaves such a member out, unless the caller has changed it.
	Changes Scope = iota
	// OwnFields adds it if the program's own struct declares it, not one of Kubernetes.
	OwnFields
	// Everything adds it, as a plain update would.
	Everything
)

// Over returns stored with the changes that lead from seen to wanted, which are
// the encodings of obj as it was read and as it is. It fails if it is unclear
// which list item an unknown field belongs to.
func Over(stored, seen, wanted []byte, obj reflect.Value, scope Scope) ([]byte, error) {
	root := rootOf(obj.Type(), stored)
	root.wanted = obj
	return scope.merge(root, stored, seen, wanted)
}

func (s Scope) merge(at *place, stored, seen, wanted value) (value, error) {
	unchanged := bytes.Equal(seen, wanted)
	switch {
	case unchanged && (s == Changes || stored != nil && at.encodesItself()):
		return stored, nil
	case stored.Kind() == '{' && wanted.Kind() == '{':
		return s.mergeObject(at, codec.Members(stored), codec.Members(seen), codec.Members(wanted))
	case stored.Kind() == '[' && wanted.Kind() == '[':
		return s.mergeList(at, stored, seen, wanted)
	case unchanged && stored != nil:
		return stored, nil
	}
	return wanted, nil
}

func (s Scope) mergeObject(at *place, stored, seen, wanted map[string]value) (value, error) {
	merged := make(map[string]value, len(wanted))
	for name, want := range wanted {
		if s == Changes && bytes.Equal(seen[name], want) { // as most are
			merged[name] = stored[name]
			continue
		}
		member := at.member(name)
		if s == OwnFields && member.upstream && stored[name] == nil && bytes.Equal(seen[name], want) {
			continue
		}
		var err error
		merged[name], err = s.merge(member, stored[name], seen[name], want)
		if err != nil {
			return nil, err
		}
	}
	for name, was := range stored {
		if wanted[name] != nil {
			continue
		}
		var err error
		switch member := at.member(name); {
		case s != Changes && member.cleared(was):
		case seen[name] == nil:
			// This includes a stored false that omitempty hides, which must not
			// turn into a schema's default of true.
			merged[name] = was
		case member.inline && member.unknownField(was, seen[name]) != "":
			// A struct held by value cannot be removed, only emptied.
			merged[name], err = s.merge(member, was, seen[name], value("{}"))
		}
		if err != nil {
			return nil, err
		}
	}
	return codec.JoinMembers(merged), nil
}

func (s Scope) mergeList(at *place, storedList, seenList, wantedList value) (value, error) {
	stored, seen, wanted := codec.Items(storedList), codec.Items(seenList), codec.Items(wantedList)
	if len(stored) != len(seen) { // the type decodes itself, and drops or adds items
		switch {
		case bytes.Equal(seenList, wantedList):
			return storedList, nil
		case len(stored) > len(seen):
			return nil, unplaced(at.item(len(seen), nil).path())
		}
		return wantedList, nil
	}
	origins, unclear := match(at, stored, seen, wanted)
	if field := at.firstUnknownField(unclear, stored, seen); field != "" {
		return nil, unplaced(field)
	}
	guessOrigins(origins, unclear, seen, wanted)
	merged, list := slices.Clone(wanted), at.plainWanted()
	for j, i := range origins {
		item := at.item(i, stored[i])
		if list.Kind() == reflect.Slice {
			item.wanted = list.Index(j)
		}
		var err error
		merged[j], err = s.merge(item, stored[i], seen[i], wanted[j])
		if err != nil {
			return nil, err
		}
	}
	return codec.JoinItems(merged), nil
}

func unplaced(field string) error {
	return fmt.Errorf("the Go type lacks the stored field %s, and it is unclear which item of the changed list should keep it; "+
		"use Patch, or a Go type that has the field", field)
}
