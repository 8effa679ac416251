package upstream

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/internal/gen/source"
)

// comments returns the comment of each struct field in the stable APIs, by a name such as "corev1.Volume.Name".
func comments(t *testing.T) map[string]string {
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "k8s.io/api").Output()
	require.NoError(t, err)
	found := map[string]string{}
	for path := range load().groups {
		below, ok := strings.CutPrefix(path, "k8s.io/api/")
		if !ok {
			continue
		}
		name := filepath.Join(strings.TrimSpace(string(dir)), below, "types.go")
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments|parser.SkipObjectResolution)
		require.NoError(t, err)
		var declarer source.Name
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.TypeSpec:
				declarer = source.Name{Path: path, Name: node.Name.Name}
			case *ast.Field:
				for _, name := range node.Names {
					found[declarer.String()+"."+name.Name] = node.Doc.Text()
				}
			}
		}
	}
	return found
}

func TestFieldsAgreeWithTheMarkersInTheirSource(t *testing.T) {
	requiredMarker, defaultMarker := regexp.MustCompile(`(?m)^\+(k8s:)?required$`), regexp.MustCompile(`(?m)^\+default="(.+)"$`)
	comments := comments(t)
	var marked []string
	for _, known := range load().all {
		for _, f := range known.Fields {
			if kind := f.Type.Kind(); f.Required || kind == reflect.Pointer || kind == reflect.Struct {
				continue
			}
			name := known.Name.String() + "." + f.Name
			if requiredMarker.MatchString(comments[name]) {
				marked = append(marked, name)
			}
			if m := defaultMarker.FindStringSubmatch(comments[name]); m != nil {
				assert.True(t, f.DefaultsTo(m[1]), "%s defaults to %s", name, m[1])
			}
		}
	}
	require.ElementsMatch(t, marked, markedRequired)
}
