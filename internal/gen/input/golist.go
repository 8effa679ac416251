package input

import (
	"bytes"
	"context"
	"fmt"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeskiff/skiff/internal/gen/source"
)

// A listing is what "go list" says of a package.
type listing struct {
	ImportPath, Name, Dir string
	GoFiles, Match        []string
	Module                struct{ Main bool }
}

// LoadGoPackages reads the packages that patterns match, as the go command reads
// them. It ignores one file name, so that a run does not depend on the output of
// the last. The packages need not compile, as their deep copies may come later.
func LoadGoPackages(ctx context.Context, patterns []string, ignore string) ([]*GoPackage, error) {
	var stderr bytes.Buffer
	list := exec.CommandContext(ctx, "go", append([]string{"list", "-find", "-json=ImportPath,Name,Dir,GoFiles,Match,Module", "--"}, patterns...)...)
	list.Stderr = &stderr
	out, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("find packages %q: %w: %s", patterns, err, bytes.TrimSpace(stderr.Bytes()))
	}
	var packages []*GoPackage
	for decoder := jsontext.NewDecoder(bytes.NewReader(out)); decoder.PeekKind() == '{'; {
		var listed listing
		if err := json.UnmarshalDecode(decoder, &listed); err != nil {
			return nil, fmt.Errorf("read the output of go list: %w", err)
		}
		p, err := listed.load(ignore)
		if err != nil {
			return nil, err
		}
		packages = append(packages, p)
	}
	if strings.Contains(stderr.String(), "matched no packages") {
		return nil, fmt.Errorf("find packages: %s", bytes.TrimSpace(stderr.Bytes()))
	}
	for _, p := range packages {
		p.others = packages
	}
	return packages, nil
}

// IsWildcard reports whether a pattern can match many packages.
func IsWildcard(pattern string) bool { return strings.Contains(pattern, "...") }

func (l listing) load(ignore string) (*GoPackage, error) {
	p := &GoPackage{ImportPath: l.ImportPath, Name: l.Name, Dir: l.Dir, structs: map[string]goStruct{}}
	p.InMainModule = l.Module.Main
	p.Named = slices.ContainsFunc(l.Match, func(pattern string) bool { return !IsWildcard(pattern) })
	for _, name := range l.GoFiles {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(p.Dir, name), nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		if name != ignore || len(file.Comments) == 0 || !strings.Contains(file.Comments[0].Text(), source.Marker) {
			p.addFile(file)
		}
	}
	return p, nil
}
