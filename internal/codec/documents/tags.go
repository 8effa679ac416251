package documents

import (
	"bytes"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// bareTag matches the tag "!", and any text that looks like it.
var bareTag = regexp.MustCompile(`!(\s)`)

// A treeDecoder parses the documents of a stream, and honours the tag "!", which
// makes "! 123" text.
//
// The parser leaves no trace of that tag. So a stream that may hold one is parsed
// again with "!!str" in its place. That twin has the same shape and the right tags,
// but its strings may have been changed, so only the tags are taken from it.
type treeDecoder struct {
	original *yaml.Decoder
	twin     *yaml.Decoder // nil if the stream has no such tag
}

func newTreeDecoder(data []byte) treeDecoder {
	d := treeDecoder{original: yaml.NewDecoder(bytes.NewReader(data))}
	if bareTag.Match(data) {
		d.twin = yaml.NewDecoder(bytes.NewReader(bareTag.ReplaceAll(data, []byte("!!str$1"))))
	}
	return d
}

func (d treeDecoder) decode(document *yaml.Node) error {
	if err := d.original.Decode(document); err != nil || d.twin == nil {
		return err
	}
	var twin yaml.Node
	if err := d.twin.Decode(&twin); err != nil {
		return err
	}
	copyTextTags(document, &twin)
	return nil
}

func copyTextTags(n, twin *yaml.Node) {
	isTaggedText := twin.Kind == yaml.ScalarNode && twin.Tag == "!!str" && twin.Style&yaml.TaggedStyle != 0
	if isTaggedText && n.Tag != "!!merge" { // kubectl still merges at "! <<"
		n.Tag, n.Style = twin.Tag, twin.Style
	}
	for i := range min(len(n.Content), len(twin.Content)) {
		copyTextTags(n.Content[i], twin.Content[i])
	}
}
