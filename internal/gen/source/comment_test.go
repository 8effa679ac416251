package source

import (
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAnyTextStaysAComment(t *testing.T) {
	directive := regexp.MustCompile(`(?m)^//(go:|line |\s*\+build)`)
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"\n", "\r", "\x00", "\ufeff", "*/", "go:generate x", "//go:build x", "+build x", "line a.go:1", "var B int", strings.Repeat("word ", 30),
	}))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "")
		f := NewFile("p")
		f.Comment(text)
		f.Line("var A int")
		code, err := f.Bytes()
		require.NoError(t, err)
		file, err := parser.ParseFile(token.NewFileSet(), "", code, 0)
		require.NoError(t, err)
		require.Len(t, file.Decls, 1)
		require.Equal(t, "A", file.Decls[0].(*ast.GenDecl).Specs[0].(*ast.ValueSpec).Names[0].Name)
		require.NotRegexp(t, directive, string(code))
	})
}
