package samples

import (
	"strings"

	"pgregory.net/rapid"
)

// Text draws valid UTF-8, rich in what JSON and YAML read differently.
func Text() *rapid.Generator[string] {
	special := rapid.SampledFrom([]string{
		" ", "\n", "\r", "\t", "\x00", "\x7f", "\u0085", "\u009f", "\u00a0", "\u2028", "\u2029", "\ufeff", "\ufffd", "\ufffe", "\uffff", "😀",
		`"`, `\`, "/", `\u2028`, "<<", "=", "~", "null", "yes", "1e3", "0x1", ": ", " #", "---", strings.Repeat("k", 1021),
	})
	parts := rapid.SliceOfN(rapid.OneOf(special, special, rapid.StringN(0, 3, -1)), 0, 5)
	return rapid.Map(parts, func(parts []string) string { return strings.Join(parts, "") })
}
