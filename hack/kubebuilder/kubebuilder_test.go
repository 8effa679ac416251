package kubebuilder

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A project is a copy of testdata/project, as a module that has both tools.
type project struct {
	t   *testing.T
	dir string
}

func newProject(t *testing.T) project {
	p := project{t, t.TempDir()}
	require.NoError(t, os.CopyFS(p.dir, os.DirFS("testdata/project")))
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(name)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(p.dir, name), content, 0o666))
	}
	skiff, err := filepath.Abs("../..")
	require.NoError(t, err)
	p.run("mod", "edit", "-module=example.com/project", "-replace=github.com/kubeskiff/skiff="+skiff)
	return p
}

// run runs the go command.
func (p project) run(args ...string) {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), "go", args...)
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), "GOWORK=off")
	out, err := cmd.CombinedOutput()
	require.NoError(p.t, err, "go %s:\n%s", args, out)
}

func (p project) read(name string) string {
	content, err := os.ReadFile(filepath.Join(p.dir, name))
	require.NoError(p.t, err)
	return string(content)
}

// find returns the first group of each match in a file, with single spaces.
func (p project) find(name, pattern string) (found []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(p.read(name), -1) {
		found = append(found, strings.Join(strings.Fields(m[1]), " "))
	}
	require.NotEmpty(p.t, found, "%s in %s", pattern, name)
	return found
}

func TestBothToolsWriteToOneFolderInEitherOrder(t *testing.T) {
	first := newProject(t)
	first.run("generate", ".")
	first.run("build", "./...")

	second := newProject(t)
	second.run("tool", "skiffgen", "-types", "./api/v1", "-types", "./api/v1alpha1")
	second.run("generate", ".")
	for _, name := range []string{"api/v1/skiff_gen.go", "api/v1alpha1/skiff_gen.go", "api/v1/zz_generated.deepcopy.go", "config/rbac/role.yaml"} {
		require.Equal(t, first.read(name), second.read(name), name)
	}

	// The CRDs decide the plurals, scopes, versions and subresources, and the markers must say the same.
	first.run("tool", "skiffgen", "-check", "-types", "./api/...", "config/crd")
	require.Equal(t, []string{"indices", "redis", "shardmaps"}, first.find("api/v1/skiff_gen.go", `Plural: "(\w+)"`))
}

func TestTheTypesThatControllerGenEmbedsComeBack(t *testing.T) {
	const embedded = `(?m)^\t(\w+ +\S+v[12]\.\w+) +.json:"\w+,omit`
	p := newProject(t)
	for out, generator := range map[string]string{"described": "crd", "bare": "crd:maxDescLen=0"} {
		p.run("tool", "controller-gen", generator, "paths=./api/...", "output:dir=crds")
		p.run("tool", "skiffgen", "-out", out, "-kind", "Redis", "crds")
		want, got := p.find("api/v1/types.go", embedded), p.find(out+"/cache/v1/types_gen.go", embedded)
		slices.Sort(want)
		slices.Sort(got)
		assert.Equal(t, want, got, out)
	}
	p.run("build", "./described/...", "./bare/...")
}
