package repotest

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const architecture = "docs/architecture.md"

// layers maps each name in the architecture page's table to its row. A name that
// ends in "/..." also covers the folders below it.
type layers map[string]int

func readLayers(t *testing.T) layers {
	t.Helper()
	_, section, found := strings.Cut(read(t, architecture), "\n## Layers\n")
	require.True(t, found, "%s has no section Layers", architecture)
	section, _, _ = strings.Cut(section, "\n## ")

	table, quoted := layers{}, regexp.MustCompile("`([^`]+)`")
	for row, cell := range regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(section, -1) {
		for _, name := range quoted.FindAllStringSubmatch(cell, -1) {
			require.NotContains(t, table, name[1], "named twice")
			table[name[1]] = row
		}
	}
	return table
}

// nameOf returns the most specific name that covers a folder, or "".
func (l layers) nameOf(folder string) string {
	if _, ok := l[folder]; ok {
		return folder
	}
	for ; folder != "."; folder = path.Dir(folder) {
		if _, ok := l[folder+"/..."]; ok {
			return folder + "/..."
		}
	}
	return ""
}

func TestImportsFollowTheArchitecturePage(t *testing.T) {
	table, used := readLayers(t), map[string]bool{}
	for _, s := range sources(t) {
		if s.isTest() {
			continue
		}
		name := table.nameOf(s.folder())
		require.NotEmpty(t, name, "add %s to the table in %s", s.folder(), architecture)
		used[name] = true
		for _, imported := range s.imports() {
			if folder, ours := strings.CutPrefix(imported, module+"/"); ours && table[table.nameOf(folder)] > table[name] {
				t.Errorf("%s imports %s, which %s puts in a later row", s.name, folder, architecture)
			}
		}
	}
	for name := range table {
		assert.True(t, used[name], "%s names %s, which has no package", architecture, name)
	}
}

// go.sum also names what other modules require.
func TestTheMainModuleDoesNotRequireClientGo(t *testing.T) {
	for _, file := range []string{"go.mod", "go.sum"} {
		assert.False(t, strings.Contains(read(t, file), "k8s.io/client-go "), "%s names client-go", file)
	}
}

func TestOnlyTheProtobufDecoderIsUnsafe(t *testing.T) {
	for _, s := range sources(t) {
		if !s.isTest() && s.folder() != "internal/codec/pb" && slices.Contains(s.imports(), "unsafe") {
			t.Errorf("%s imports unsafe", s.name)
		}
	}
}
