package documents

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeskiff/skiff/internal/codec/textfile"
)

const (
	// MaxBytes limits one file or stream, both as read and with YAML aliases expanded.
	MaxBytes = 64 << 20
	// MaxDepth limits how deeply objects and arrays nest.
	MaxDepth = 500
)

var (
	errTooLarge = fmt.Errorf("the input is larger than the limit of %d MiB", MaxBytes>>20)
	errTooDeep  = fmt.Errorf("the input nests deeper than the limit of %d levels", MaxDepth)
)

// A Document is one object of the input.
type Document struct {
	Source string // the file's name
	Line   int    // where the document starts, from 1
	Number int    // of the document in its file, from 1
	Item   int    // of the object in its List, from 1; 0 outside a List
	JSON   []byte // always an object
}

// Position says where the object is, for the start of an error message:
// "app.yaml:12: document 2".
func (d Document) Position() string {
	position := fmt.Sprintf("%s:%d: document %d", d.Source, d.Line, d.Number)
	if d.Item > 0 {
		position += fmt.Sprintf(", item %d", d.Item)
	}
	return position
}

// Read returns the objects in r, whose name is used in errors. It skips empty
// documents, and replaces a List or an array by its items. After an error it
// returns no objects.
func Read(r io.Reader, name string) ([]Document, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err == nil && len(data) > MaxBytes {
		err = errTooLarge
	}
	if err == nil {
		data, err = textfile.Decode(data)
	}
	var values []Document
	if err == nil {
		values, err = parse(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var objects []Document
	for i, value := range values {
		value.Source, value.Number = name, i+1
		if objects, err = appendObjects(objects, value); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

var startsLikeJSON = regexp.MustCompile(`^\s*(\[|\{\s*["}])`)

// parse returns the JSON and the line of each document in data.
func parse(data []byte) ([]Document, error) {
	if !startsLikeJSON.Match(data) {
		return parseYAML(data)
	}
	values, err := parseJSON(data)
	if err != nil && !errors.Is(err, errTooDeep) {
		// It may be YAML in flow style, or JSON documents with --- between them.
		if values, yamlErr := parseYAML(data); yamlErr == nil {
			return values, nil
		}
	}
	return values, err
}

// header is what tells a List from an object.
type header struct {
	APIVersion string         `json:"apiVersion"`
	Kind       string         `json:"kind"`
	Items      jsontext.Value `json:"items"`
	Metadata   struct {
		Name         string `json:"name"`
		GenerateName string `json:"generateName"`
	} `json:"metadata"`
}

// isList tells a List from an object whose kind only ends that way, which has a name.
func (h header) isList() bool {
	hasItems := h.Items.Kind() == '[' || h.Items.Kind() == 'n'
	return strings.HasSuffix(h.Kind, "List") && hasItems && h.Metadata.Name+h.Metadata.GenerateName == ""
}

func appendObjects(objects []Document, d Document) ([]Document, error) {
	var list header
	switch kind := jsontext.Value(d.JSON).Kind(); {
	case kind == 'n' && d.Item == 0:
		return objects, nil
	case kind == '[' && d.Item == 0:
		list.Items = d.JSON
	case kind != '{':
		return nil, fmt.Errorf("%s: found %.40s where an object should be", d.Position(), d.JSON)
	// A header that does not decode is for the caller to report, who knows the type.
	case json.Unmarshal(d.JSON, &list) != nil || !list.isList():
		return append(objects, d), nil
	case d.Item > 0:
		return nil, fmt.Errorf("%s: a List cannot hold another List", d.Position())
	}
	var items []jsontext.Value
	err := json.Unmarshal(list.Items, &items)
	for i := 0; err == nil && i < len(items); i++ {
		d.Item, d.JSON = i+1, withType(items[i], list)
		objects, err = appendObjects(objects, d)
	}
	return objects, err
}

// withType adds the apiVersion and kind that a server leaves out of the items
// of a list such as a PodList.
func withType(item jsontext.Value, list header) []byte {
	kind := strings.TrimSuffix(list.Kind, "List")
	var fields map[string]jsontext.Value
	if kind == "" || json.Unmarshal(item, &fields) != nil || fields == nil || fields["kind"] != nil {
		return item
	}
	// All of this was valid JSON a moment ago, so encoding cannot fail.
	fields["kind"], _ = jsontext.AppendQuote(nil, kind)
	if fields["apiVersion"] == nil {
		fields["apiVersion"], _ = jsontext.AppendQuote(nil, list.APIVersion)
	}
	typed, _ := json.Marshal(fields, json.Deterministic(true))
	return typed
}
