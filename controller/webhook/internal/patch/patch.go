// Package patch turns a change to a decoded object into a JSON Patch for the
// document that it was decoded from.
//
// Comparing the changed object with the document would blame the change for all
// that decoding loses or respells. So the object is compared with itself, as
// encoded before and after, and the document decides only how each difference
// is written: whether its parent exists, and whether there is anything to remove.
package patch

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/verbs/carry"
	"github.com/kubeskiff/skiff/internal/verbs/prune"
)

// Record calls change, which may alter obj, and returns the JSON Patch that makes
// the same change to document. It returns nil if nothing changed. The group
// is that of obj's kind.
func Record(document []byte, group string, obj any, change func() error) ([]byte, error) {
	original, err := remember(obj)
	if err != nil {
		return nil, err
	}
	if err := change(); err != nil {
		return nil, err
	}
	if reflect.DeepEqual(original, obj) {
		return nil, nil
	}
	before, encoded := original.([]byte)
	if !encoded {
		before, err = codec.MarshalJSON(original)
		if err != nil {
			return nil, err
		}
	}
	after, err := codec.MarshalJSON(obj)
	if err != nil {
		return nil, err
	}
	goType := reflect.TypeOf(obj)
	d := differ{rule: prune.RuleFor(codec.TypeOf(goType), group)}
	d.value(place{cursor: carry.Root(goType, document)}, bytes.TrimSpace(document), before, after, reflect.ValueOf(obj))
	if d.err != nil || len(d.operations) == 0 {
		return nil, d.err
	}
	return codec.MarshalJSON(d.operations)
}

// remember returns obj's present state: as JSON, or as a copy for a built-in kind,
// whose DeepCopy is sure to be complete. A copy spares the many reviews that change
// nothing both encodings, which are a quarter of their cost.
func remember(obj any) (any, error) {
	if object, ok := obj.(runtime.Object); ok && codec.TypeOf(reflect.TypeOf(obj)).BuiltIn() {
		return object.DeepCopyObject(), nil
	}
	return codec.MarshalJSON(obj)
}

type operation struct {
	Op    string         `json:"op"`
	From  string         `json:"from,omitempty"`
	Path  string         `json:"path"`
	Value jsontext.Value `json:"value,omitzero"`
}

// A differ collects operations. Its methods take one place in the object in
// three forms, each nil if absent: as sent in the document, and as encoded before
// and after the change. With them comes the Go value after the change, which
// is invalid below a type that encodes itself.
type differ struct {
	rule       prune.Rule
	operations []operation
	err        error // the first
}

// A place has a JSON Pointer into the patched document, and a cursor in the one that was sent.
type place struct {
	path   string
	cursor carry.Cursor
}

// All JSON here has been through the decoder or the encoder, so it is valid and
// has no space in front.

func isObject(data []byte) bool  { return len(data) > 0 && data[0] == '{' }
func isList(data []byte) bool    { return len(data) > 0 && data[0] == '[' }
func isMissing(data []byte) bool { return len(data) == 0 || data[0] == 'n' }

func (d *differ) emit(op, path string, value []byte) {
	d.operations = append(d.operations, operation{Op: op, Path: path, Value: value})
}

func (d *differ) value(at place, sent, before, after []byte, v reflect.Value) {
	switch {
	case bytes.Equal(before, after):
	case after == nil:
		if sent != nil {
			d.emit("remove", at.path, nil)
		}
	case isObject(after) && isObject(sent) && (isObject(before) || isMissing(before)):
		d.object(at, sent, before, after, v)
	case isObject(after) && isObject(before) && isMissing(sent):
		// The Go type has this parent whether or not the document does.
		start := len(d.operations)
		d.set(at.path, sent, []byte("{}"))
		d.object(at, nil, before, after, v)
		if len(d.operations) == start+1 {
			d.operations = d.operations[:start]
		}
	case isList(after) && isList(before) && isList(sent):
		d.list(at, sent, before, after, v)
	default:
		d.set(at.path, sent, d.withoutPadding(after, v))
	}
}

func (d *differ) set(path string, sent, value []byte) {
	if sent == nil {
		d.emit("add", path, value)
	} else {
		d.emit("replace", path, value)
	}
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func (d *differ) object(at place, sent, before, after []byte, v reflect.Value) {
	sentMembers, old, changed := codec.Members(sent), codec.Members(before), codec.Members(after)
	var names []string
	for name, value := range changed {
		if !bytes.Equal(old[name], value) {
			names = append(names, name)
		}
	}
	for name := range old {
		if changed[name] == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		member, field := memberOf(v, name)
		before, after := old[name], changed[name]
		switch {
		case field != nil && isPlainStruct(field.Type):
			// omitzero leaves a zero struct out, but the document may have more in it.
			before, after = orZero(before, field.Type), orZero(after, field.Type)
		case field != nil && isMissing(after):
			after = nil
		}
		d.value(place{at.path + "/" + pointerEscapes.Replace(name), at.cursor.Member(name)}, sentMembers[name], before, after, member)
	}
}

// list removes, inserts and moves whole items, so that each keeps its unknown
// fields, and then compares the items that stayed.
func (d *differ) list(at place, sent, before, after []byte, v reflect.Value) {
	sentItems, old, changed := codec.Items(sent), codec.Items(before), codec.Items(after)
	if len(sentItems) != len(old) { // a Go array, or a type that decodes itself
		d.set(at.path, sent, d.withoutPadding(after, v))
		return
	}
	origins, err := at.cursor.Origins(sentItems, old, changed)
	if err != nil {
		d.err = cmp.Or(d.err, err)
		return
	}
	kept := make([]bool, len(old))
	for _, origin := range origins {
		kept[origin] = true
	}
	pathOf := func(i int) string { return at.path + "/" + strconv.Itoa(i) }
	var waiting []int // the old items that stay and are not yet in place, in order
	for i := range slices.Backward(old) {
		if kept[i] {
			waiting = append(waiting, i)
		} else {
			d.emit("remove", pathOf(i), nil)
		}
	}
	slices.Reverse(waiting)
	for i := range changed {
		origin, found := origins[i]
		if !found {
			d.emit("add", pathOf(i), d.withoutPadding(changed[i], itemOf(v, i)))
			continue
		}
		if ahead := slices.Index(waiting, origin); ahead == 0 {
			waiting = waiting[1:]
		} else {
			d.operations = append(d.operations, operation{Op: "move", From: pathOf(i + ahead), Path: pathOf(i)})
			waiting = slices.Delete(waiting, ahead, ahead+1)
		}
		d.value(place{pathOf(i), at.cursor.Item(origin, sentItems[origin])}, sentItems[origin], old[origin], changed[i], itemOf(v, i))
	}
}
