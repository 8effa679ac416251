package documents

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// maxAliased limits the values that aliases and merges may repeat in one input,
// as a few lines of them can stand for billions.
const maxAliased = 1 << 20

// parseYAML reads a YAML stream. It works on syntax trees, which know their
// lines and can be measured before their aliases are expanded.
func parseYAML(data []byte) ([]Document, error) {
	var values []Document
	data = asKubectlSplits(data)
	var c converter
	for decoder := newTreeDecoder(data); ; {
		var document yaml.Node
		if err := decoder.decode(&document); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, fmt.Errorf("document %d: %w%s", len(values)+1, err, hint(data))
		}
		root, start := document.Content[0], len(c.out)
		if err := c.value(root, place{}); err != nil {
			return nil, fmt.Errorf("document %d: %w", len(values)+1, err)
		}
		values = append(values, Document{Line: root.Line, JSON: c.out[start:len(c.out):len(c.out)]})
	}
}

// asKubectlSplits returns the text that kubectl parses, which cuts a stream into
// lines first. So the last line ends as the others do, which a block scalar
// keeps, and a comment may touch a separator.
func asKubectlSplits(data []byte) []byte {
	data = append([]byte("\n"), bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))...)
	data = bytes.ReplaceAll(data, []byte("\n---#"), []byte("\n--- #"))
	if !bytes.HasSuffix(data, []byte("\n")) {
		data = append(data, '\n')
	}
	return data[1:]
}

// pasted matches what copying from a page or an editor leaves in a file.
var pasted = regexp.MustCompile("(?m)^ *(?:(\t)|(```)|(//)|[\\w.-]*:?(\u00a0))")

// hint points to a likely cause of a syntax error, which the parser's own message rarely names.
func hint(data []byte) string {
	match := pasted.FindSubmatchIndex(data)
	for i, cause := range []string{"a tab in its indentation", "a Markdown fence", "a // comment", "a no-break space"} {
		if match != nil && match[2*i+2] >= 0 {
			return fmt.Sprintf(" (line %d has %s)", 1+bytes.Count(data[:match[0]], []byte("\n")), cause)
		}
	}
	return ""
}

// A converter turns YAML nodes into JSON.
type converter struct {
	out     []byte
	aliased int
}

// A place says how a node was reached.
type place struct {
	depth   int
	aliased bool
}

// enter follows an alias, and applies the limits.
func (c *converter) enter(n *yaml.Node, at place) (*yaml.Node, place, error) {
	line := n.Line
	if n.Kind == yaml.AliasNode {
		n, at.aliased = n.Alias, true
	}
	if n.Kind != yaml.ScalarNode {
		at.depth++
	}
	if at.aliased {
		c.aliased++
	}
	var err error
	switch {
	case at.depth > MaxDepth:
		err = errTooDeep
	case len(c.out) > MaxBytes:
		err = errTooLarge
	case c.aliased > maxAliased:
		err = fmt.Errorf("aliases expand to more than the limit of %d values", maxAliased)
	default:
		return n, at, nil
	}
	return nil, at, fmt.Errorf("line %d: %w", line, err)
}

func (c *converter) value(n *yaml.Node, at place) error {
	n, at, err := c.enter(n, at)
	if err != nil {
		return err
	}
	switch n.Kind {
	case yaml.MappingNode:
		err = c.mapping(n, at)
	case yaml.SequenceNode:
		c.out = append(c.out, '[')
		for i := 0; err == nil && i < len(n.Content); i++ {
			err = c.value(n.Content[i], at)
			c.out = append(c.out, ',')
		}
		c.out = append(bytes.TrimSuffix(c.out, []byte(",")), ']')
	default:
		c.out, err = appendScalar(c.out, n)
	}
	return err
}

func (c *converter) mapping(n *yaml.Node, at place) error {
	all := members{index: map[string]int{}}
	if err := c.collect(&all, n, at); err != nil {
		return err
	}
	c.out = append(c.out, '{')
	for _, m := range all.list {
		c.out = append(append(c.out, m.key...), ':')
		if err := c.value(m.value, m.at); err != nil {
			return err
		}
		c.out = append(c.out, ',')
	}
	c.out = append(bytes.TrimSuffix(c.out, []byte(",")), '}')
	return nil
}

// members are the keys of a mapping in order, each with its last value.
type members struct {
	list  []member
	index map[string]int
}

type member struct {
	key   string // as JSON
	value *yaml.Node
	at    place
}

func (all *members) set(m member) {
	if i, exists := all.index[m.key]; exists {
		all.list[i] = m
		return
	}
	all.index[m.key], all.list = len(all.list), append(all.list, m)
}

// collect sets a mapping's members from top to bottom. So, as in kubectl and
// unlike in the YAML specification, "<<" overrides the keys above it.
func (c *converter) collect(all *members, mapping *yaml.Node, at place) error {
	lines := map[string]int{}
	for i := 0; i < len(mapping.Content); i += 2 {
		keyNode, value := mapping.Content[i], mapping.Content[i+1]
		if keyNode.Tag == "!!merge" {
			if err := c.merge(all, value, at); err != nil {
				return err
			}
			continue
		}
		key, err := c.key(keyNode, at)
		if err != nil {
			return err
		}
		if first, ok := lines[key]; ok {
			return fmt.Errorf("line %d: key %.100s is already set on line %d; is a --- missing?", keyNode.Line, key, first)
		}
		lines[key] = keyNode.Line
		all.set(member{key, value, at})
	}
	return nil
}

// merge sets the members of one mapping, or of several, of which the first wins.
func (c *converter) merge(all *members, value *yaml.Node, at place) error {
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	for _, n := range slices.Backward(sources) {
		source, at, err := c.enter(n, at)
		if err != nil {
			return err
		}
		if source.Kind != yaml.MappingNode {
			return fmt.Errorf("line %d: << can only merge mappings", n.Line)
		}
		if err := c.collect(all, source, at); err != nil {
			return err
		}
	}
	return nil
}

// key returns a mapping's key as a JSON string.
func (c *converter) key(n *yaml.Node, at place) (string, error) {
	n, _, err := c.enter(n, at)
	if err != nil {
		return "", err
	}
	if n.Kind != yaml.ScalarNode {
		return "", fmt.Errorf("line %d: a key must be a string; is this a template that has not been rendered?", n.Line)
	}
	key, err := appendScalar(nil, n)
	switch {
	case err != nil || key[0] == '"':
		return string(key), err
	case n.Tag == "!!null":
		return "", fmt.Errorf("line %d: a key must not be null; quote it if it is text", n.Line)
	case n.Tag == "!!float":
		number, _ := strconv.ParseFloat(string(key), 64)    // it was written as a JSON number
		key = strconv.AppendFloat(nil, number, 'g', -1, 32) // as kubectl spells it
	}
	key, err = jsontext.AppendQuote(nil, key)
	return string(key), err
}

func appendScalar(out []byte, n *yaml.Node) ([]byte, error) {
	if n.Style == 0 || n.Tag == "!!bool" {
		// Kubernetes reads YAML 1.1, which has more ways to spell a boolean.
		switch n.Value {
		case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
			return append(out, "true"...), nil
		case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
			return append(out, "false"...), nil
		}
	}
	if n.Tag == "!!str" || n.Tag == "!!timestamp" {
		return jsontext.AppendQuote(out, n.Value)
	}
	var value any
	if err := n.Decode(&value); err != nil {
		return nil, fmt.Errorf("line %d: %w", n.Line, err)
	}
	text, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("line %d: JSON cannot hold the value %.40q; quote it if it is text", n.Line, n.Value)
	}
	return append(out, text...), nil
}
