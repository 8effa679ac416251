package documents

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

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
	var c converter
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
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
		c.out = append(c.out, '{')
		err = c.members(n, at, map[string]bool{})
		c.out = append(bytes.TrimSuffix(c.out, []byte(",")), '}')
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

// members writes the members of a mapping that are not yet written: first its
// own, then those that it merges in with "<<".
func (c *converter) members(mapping *yaml.Node, at place, written map[string]bool) error {
	var merged []*yaml.Node
	lines := map[string]int{}
	for i := 0; i < len(mapping.Content); i += 2 {
		keyNode, value := mapping.Content[i], mapping.Content[i+1]
		if keyNode.Tag == "!!merge" {
			if value.Kind == yaml.SequenceNode {
				merged = append(merged, value.Content...)
			} else {
				merged = append(merged, value)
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
		if !written[key] {
			written[key] = true
			c.out = append(append(c.out, key...), ':')
			if err := c.value(value, at); err != nil {
				return err
			}
			c.out = append(c.out, ',')
		}
	}
	for _, n := range merged {
		other, at, err := c.enter(n, at)
		if err != nil {
			return err
		}
		if other.Kind != yaml.MappingNode {
			return fmt.Errorf("line %d: << can only merge mappings", n.Line)
		}
		if err := c.members(other, at, written); err != nil {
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
	if err == nil && key[0] != '"' {
		key, err = jsontext.AppendQuote(nil, key)
	}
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
