package main

import (
	"go/ast"
	"go/doc"
	"go/doc/comment"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/internal/gen/source"
)

func TestAClientsCommentLinksToExactlyItsMethods(t *testing.T) {
	methods := map[string][]string{}
	for _, part := range readDoc(t, "../../clientset/typed").Types {
		for _, method := range part.Methods {
			methods[part.Name] = append(methods[part.Name], part.Name+"."+method.Name)
		}
	}
	out := t.TempDir()
	mustRun(t, "", "-out", out, shapes)
	files, err := filepath.Glob("../../clientset/typed/*/*/client_gen.go")
	require.NoError(t, err)

	clients := 0
	for _, file := range append(files, filepath.Join(out, "x3dprint/v1/client_gen.go")) {
		pkg := readDoc(t, filepath.Dir(file))
		for _, client := range pkg.Types {
			var promoted []string
			for _, part := range embeddedParts(client) {
				promoted = append(promoted, methods[part]...)
			}
			if len(promoted) > 0 {
				clients++
				require.ElementsMatch(t, promoted, listedMethods(pkg, client), "%s in %s; see internal/gen/client/parts.go", client.Name, file)
			}
		}
	}
	require.Greater(t, clients, 100)
}

func TestGoDocShowsTheVerbs(t *testing.T) {
	printed := goCommand(t, "../..", "", "doc", "./clientset/typed/core/v1", "ConfigMapClient")
	require.Regexp(t, `Patcher\.Patch\b.*Patcher\.Apply\b`, printed)
}

func readDoc(t *testing.T, dir string) *doc.Package {
	names, err := filepath.Glob(filepath.Join(dir, "*.go"))
	require.NoError(t, err)
	var files []*ast.File
	positions := token.NewFileSet()
	for _, name := range names {
		if !strings.HasSuffix(name, "_test.go") {
			file, err := parser.ParseFile(positions, name, nil, parser.ParseComments)
			require.NoError(t, err)
			files = append(files, file)
		}
	}
	pkg, err := doc.NewFromFiles(positions, files, "example.com/p")
	require.NoError(t, err)
	return pkg
}

// embeddedParts returns the types of clientset/typed that a struct embeds.
func embeddedParts(client *doc.Type) (parts []string) {
	ast.Inspect(client.Decl, func(node ast.Node) bool {
		field, isField := node.(*ast.Field)
		if isField && len(field.Names) == 0 {
			name, _, _ := strings.Cut(types.ExprString(field.Type), "[")
			parts = append(parts, strings.TrimPrefix(name, "typed."))
		}
		return !isField
	})
	return parts
}

// listedMethods returns the links to clientset/typed in the lists of a type's comment.
func listedMethods(pkg *doc.Package, client *doc.Type) (links []string) {
	for _, block := range pkg.Parser().Parse(client.Doc).Content {
		list, ok := block.(*comment.List)
		if !ok {
			continue
		}
		for _, item := range list.Items {
			for _, text := range item.Content[0].(*comment.Paragraph).Text {
				if link, ok := text.(*comment.DocLink); ok && link.ImportPath == source.Typed {
					links = append(links, link.Recv+"."+link.Name)
				}
			}
		}
	}
	return links
}
