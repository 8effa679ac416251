package repotest

import (
	"go/ast"
	"go/doc"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// publicPackages returns the files of each package that users are meant to import.
func publicPackages(t *testing.T) map[string][]source {
	t.Helper()
	private := regexp.MustCompile(`^(cmd|examples|hack)/|(^|/)internal/`)
	packages := map[string][]source{}
	for _, s := range sources(t) {
		if !private.MatchString(s.name) {
			packages[s.folder()] = append(packages[s.folder()], s)
		}
	}
	require.Contains(t, packages, "rest")
	return packages
}

func TestEveryPublicPackageHasADocComment(t *testing.T) {
	for folder, files := range publicPackages(t) {
		assert.True(t, slices.ContainsFunc(files, func(s source) bool {
			return !s.isTest() && strings.HasPrefix(s.syntax.Doc.Text(), "Package "+s.syntax.Name.Name+" ")
		}), "%s has no doc comment", folder)
	}
}

// Wholly generated packages are all used alike, as the clientset's examples show.
func TestEveryHandwrittenPublicPackageHasAnExample(t *testing.T) {
	for folder, files := range publicPackages(t) {
		handwritten := slices.ContainsFunc(files, func(s source) bool { return !s.isTest() && !ast.IsGenerated(s.syntax) })
		example := slices.ContainsFunc(files, func(s source) bool { return s.isTest() && len(doc.Examples(s.syntax)) > 0 })
		assert.True(t, example || !handwritten, "%s has no Example", folder)
	}
}
