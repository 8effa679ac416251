package model

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/kubeskiff/skiff/internal/gen/naming"
)

// goComment matches the start of a Go type's comment, as controller-gen copies it into a CRD.
// To keep a CRD small, some authors cut the comment down to a line with the name alone.
var goComment = regexp.MustCompile(`^(?:An? |The )?([A-Z][A-Za-z0-9]{2,60})(?:\n|$|,?\s+(?:is|allows|captures|configures|contains|controls|declares|` +
	`defines|describes|encapsulates|holds|identifies|indicates|maps|provides|references|refers|reports|represents|selects|specifies|stores)\s)`)

// nameInDescription returns the Go name that a description starts with, or "".
// A single word does not count, as every sentence starts with a capital.
func nameInDescription(description string) string {
	m := goComment.FindStringSubmatch(description)
	if m == nil || len(naming.Words(m[1])) < 2 {
		return ""
	}
	return m[1]
}

// words returns the words of a description, without case and punctuation.
func words(description string) []string {
	return strings.FieldsFunc(strings.ToLower(description), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

var sentenceEnd = regexp.MustCompile(`\.\s`)

// isSimilar reports whether two descriptions could be one, as two releases have
// it or as a generator cut it short: they share their first sentence, or four words in five.
func isSimilar(a, b string) bool {
	firstSentence := func(text string) []string { return words(sentenceEnd.Split(text, 2)[0]) }
	if first := firstSentence(a); len(first) > 2 && slices.Equal(first, firstSentence(b)) {
		return true
	}
	vocabulary := func(text string) []string { return slices.Compact(slices.Sorted(slices.Values(words(text)))) }
	inA, inB, shared := vocabulary(a), vocabulary(b), 0
	for _, word := range inA {
		if _, found := slices.BinarySearch(inB, word); found {
			shared++
		}
	}
	return shared > 0 && 5*2*shared >= 4*(len(inA)+len(inB))
}
