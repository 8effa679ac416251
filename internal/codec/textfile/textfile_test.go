package textfile

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDecodeGivesUTF8WithoutAMark(t *testing.T) {
	for name, saved := range map[string]string{
		"UTF-8":           "a: é",
		"UTF-8 with mark": "\xef\xbb\xbfa: é",
		"UTF-16 LE":       "\xff\xfea\x00:\x00 \x00\xe9\x00",
		"UTF-16 BE":       "\xfe\xff\x00a\x00:\x00 \x00\xe9",
	} {
		text, err := Decode([]byte(saved))
		require.NoError(t, err, name)
		require.Equal(t, "a: é", string(text), name)
	}
}
