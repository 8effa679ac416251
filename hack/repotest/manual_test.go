package repotest

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	goBlock     = regexp.MustCompile("(?ms)^ *```go\n(.*?)^ *```")
	anyCode     = regexp.MustCompile("(?ms)^ *```.*?^ *```|`[^`\n]*`")
	indentation = regexp.MustCompile(`(?m)^[ \t]+`)
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// wholeLines drops indentation, and puts a line break before the first line so
// that a match cannot begin within one.
func wholeLines(code string) string { return "\n" + indentation.ReplaceAllString(code, "") }

func TestEveryGoBlockIsAnExcerptOfCompiledCode(t *testing.T) {
	var compiled []string
	for _, s := range sources(t) {
		if s.isCompiled() {
			compiled = append(compiled, wholeLines(s.text))
		}
	}
	blocks := 0
	for _, page := range find(t, ".md") {
		for _, block := range goBlock.FindAllStringSubmatch(read(t, page), -1) {
			blocks++
			excerpt := wholeLines(block[1])
			if !slices.ContainsFunc(compiled, func(file string) bool { return strings.Contains(file, excerpt) }) {
				t.Errorf("%s: no compiled file has these lines; copy them from an Example:\n%s", page, block[1])
			}
		}
	}
	require.Positive(t, blocks)
}

func TestRelativeLinksResolve(t *testing.T) {
	for _, page := range find(t, ".md") {
		for _, target := range links(t, page) {
			file, anchor, _ := strings.Cut(target, "#")
			if _, err := os.Stat(filepath.Join(root, file)); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, file)
			} else if anchor != "" && strings.HasSuffix(file, ".md") {
				assert.Contains(t, anchors(t, file), anchor, "%s links to a heading that %s lacks", page, file)
			}
		}
	}
}

func TestTheReadmeListsEveryPageOfTheManual(t *testing.T) {
	listed := links(t, "README.md")
	for _, page := range find(t, ".md") {
		if path.Dir(page) == "docs" {
			assert.Contains(t, listed, page)
		}
	}
}

// links returns the targets of a page's relative links, as paths from the root.
func links(t *testing.T, page string) (targets []string) {
	t.Helper()
	for _, match := range link.FindAllStringSubmatch(anyCode.ReplaceAllString(read(t, page), ""), -1) {
		if target := match[1]; strings.HasPrefix(target, "#") {
			targets = append(targets, page+target)
		} else if !strings.Contains(target, ":") {
			targets = append(targets, path.Join(path.Dir(page), target))
		}
	}
	return targets
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(t *testing.T, page string) (names []string) {
	t.Helper()
	for _, match := range heading.FindAllStringSubmatch(read(t, page), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}
