// Package textfile turns a file, as an editor or a shell saved it, into UTF-8.
// It is a leaf that the readers of kubeconfigs and manifests share.
package textfile

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns data as UTF-8 without a byte order mark. Data that starts
// with a UTF-16 mark is converted; data without a mark is left as it is.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}
