package documents

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// parseJSON reads a series of JSON values.
func parseJSON(data []byte) ([]Document, error) {
	line, counted := 1, 0
	lineAt := func(offset int) int {
		offset = min(max(offset, counted), len(data))
		line += bytes.Count(data[counted:offset], []byte("\n"))
		counted = offset
		return line
	}
	var values []Document
	decoder, start := jsontext.NewDecoder(bytes.NewBuffer(data)), 0
	for {
		_, err := decoder.ReadToken()
		end := int(decoder.InputOffset())
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return nil, fmt.Errorf("line %d: invalid JSON at %.200q: %w", lineAt(int(syntax.ByteOffset)), syntax.JSONPointer, syntax.Err)
		}
		switch {
		case errors.Is(err, io.EOF):
			return values, nil
		case err != nil:
			return nil, err
		case decoder.StackDepth() > MaxDepth:
			return nil, fmt.Errorf("line %d: %w", lineAt(end), errTooDeep)
		case decoder.StackDepth() == 0:
			value := bytes.TrimSpace(data[start:end:end])
			values = append(values, Document{Line: lineAt(end - len(value)), JSON: value})
			start = end
		}
	}
}
