package source

import (
	"strings"
	"unicode"
)

const commentWidth = 100

// comment returns text as line comments. Each line starts with "// " and holds
// printable characters only, so no text can end the comment or be a directive.
func comment(text string) string {
	text = strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || unicode.IsPrint(r) || unicode.Is(unicode.Join_Control, r):
			return r
		case unicode.IsSpace(r):
			return ' '
		}
		return -1
	}, text))
	var out strings.Builder
	for line := range strings.Lines(text) {
		for _, part := range wrap(strings.TrimRight(line, " \n")) {
			// Tools read "// +build" and other markers wherever they stand.
			if marker := strings.TrimSpace(part); strings.HasPrefix(marker, "+") && !strings.HasPrefix(marker, "+ ") {
				part = `\` + marker
			}
			out.WriteString(strings.TrimRight("// "+part, " ") + "\n")
		}
	}
	return out.String()
}

// wrap breaks a long line at spaces. It leaves a line that is only a little
// too long, as its author has wrapped that text already.
func wrap(line string) []string {
	if len(line) <= commentWidth*5/4 {
		return []string{line}
	}
	var lines []string
	for word := range strings.FieldsSeq(line) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(word) < commentWidth {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
