package main

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/kubeskiff/skiff/internal/gen/source"
)

const (
	shapes = "testdata/crds/shapes.yaml"
	names  = "testdata/crds/names.yaml"
	ferry  = "../../examples/crd/crd.yaml"
)

// skiffgen runs the command, and returns its exit status and all that it printed.
func skiffgen(stdin string, args ...string) (status int, printed string) {
	var out bytes.Buffer
	return run(args, strings.NewReader(stdin), &out, &out), out.String()
}

// mustRun runs the command, which has to succeed, and returns all that it printed.
func mustRun(t require.TestingT, stdin string, args ...string) string {
	status, printed := skiffgen(stdin, args...)
	require.Zero(t, status, printed)
	return printed
}

// generate runs the command into a new folder, and returns the files by path.
func generate(t *testing.T, stdin string, args ...string) map[string]string {
	t.Helper()
	dir := t.TempDir()
	mustRun(t, stdin, append(args, "-out", dir)...)
	return readTree(t, dir)
}

func readTree(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = readFile(t, filepath.Join(dir, name))
		}
		return err
	}))
	return files
}

func readFile(t *testing.T, name string) string {
	data, err := os.ReadFile(name)
	require.NoError(t, err)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func writeFile(t *testing.T, name, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o777))
	require.NoError(t, os.WriteFile(name, []byte(text), 0o666))
}

// requireCode checks that code holds each snippet, whatever the white space.
func requireCode(t *testing.T, code string, snippets ...string) {
	t.Helper()
	for _, snippet := range snippets {
		if !strings.Contains(strings.Join(strings.Fields(code), " "), snippet) {
			t.Fatalf("found no %q in:\n%s", snippet, code)
		}
	}
}

// newModule makes a user's module, example.com/user, that requires this checkout.
func newModule(t *testing.T) string {
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "go.sum"), readFile(t, "../../go.sum"))
	writeFile(t, filepath.Join(dir, "go.mod"), readFile(t, "../../go.mod"))
	goCommand(t, dir, "", "mod", "edit", "-module=example.com/user", "-require="+source.Module+"@v0.0.0",
		"-replace="+source.Module+"="+root, "-tool="+source.Module+"/cmd/skiffgen")
	return dir
}

func goCommand(t *testing.T, dir, stdin string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(stdin)
	cmd.Env = append(os.Environ(), "GOWORK=off", "GOPROXY=off")
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "go %s:\n%s", args, out)
	return string(out)
}

func TestTheRepositorysGeneratedCodeIsUpToDate(t *testing.T) {
	for _, args := range [][]string{
		{"-no-client", "-out", "../../apis", "../../hack/apis/schemas"},
		{"-clientset", "-out", "../..", "../../hack/apis/served.tsv", "../../hack/apis/retired.tsv"},
		{"-out", "../../examples/crd/api", ferry},
	} {
		status, printed := skiffgen("", append(args, "-check")...)
		require.Zero(t, status, printed)
	}
}

func TestRunsAsAToolUnderGoGenerate(t *testing.T) {
	t.Parallel()
	dir := newModule(t)
	writeFile(t, filepath.Join(dir, "sub", "crd.yaml"), readFile(t, ferry))
	writeFile(t, filepath.Join(dir, "sub", "doc.go"), "package sub\n\n//go:generate go tool skiffgen -out api crd.yaml\n")
	require.Equal(t, "example.com/user/sub/api/harbor/v1\n", goCommand(t, dir, "", "generate", "./..."))
	require.Equal(t, readTree(t, "../../examples/crd/api"), readTree(t, filepath.Join(dir, "sub", "api")))
}

func TestEveryFormOfACRDGivesTheSameCode(t *testing.T) {
	want, text := generate(t, "", ferry), readFile(t, ferry)
	asJSON, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	for name, form := range map[string]string{
		"JSON":     string(asJSON),
		"BOM":      "\ufeff" + text,
		"CRLF":     strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16":   utf16,
		"List":     `{"apiVersion":"v1","kind":"List","items":[` + string(asJSON) + `]}`,
		"twice":    text + "---\n" + text,
		"a bundle": "---\n# empty\n---\napiVersion: v1\nkind: Namespace\n---\n" + text + "---\n",
	} {
		require.Equal(t, want, generate(t, form, "-"), name)
	}
	require.Equal(t, generate(t, "", shapes, names), generate(t, "", "testdata/crds"), "a folder, in another order")
}

func TestARetiredCRDKeepsUnknownFields(t *testing.T) {
	files := generate(t, `{apiVersion: apiextensions.k8s.io/v1beta1, kind: CustomResourceDefinition, spec: {group: a.io, version: v1,
		names: {kind: Old, plural: olds}, subresources: {status: {}}, validation: {openAPIV3Schema: {properties: {size: {type: integer}}}}}}`, "-")
	requireCode(t, files["a/v1/types_gen.go"], "Size *int64", "Extra extra.Fields")
	requireCode(t, files["a/v1/client_gen.go"], "Olds(namespace string)", "typed.Status[*Old]")
}

func TestCheckAndWriteTouchOnlyTheGeneratorsOwnFiles(t *testing.T) {
	dir := t.TempDir()
	expect := func(want int, message string, args ...string) {
		t.Helper()
		status, printed := skiffgen("", append(args, "-out", dir)...)
		require.Equal(t, want, status, printed)
		require.Contains(t, printed, message)
	}
	expect(1, "out of date", "-check", ferry)
	require.Empty(t, readTree(t, dir))
	expect(0, "is in no Go module", ferry, names)
	expect(0, "", "-check", ferry, names)
	expect(1, "goexamplecom", "-check", ferry)

	writeFile(t, filepath.Join(dir, "goexamplecom/v1/mine.go"), "package v1\n")
	expect(0, "", ferry)
	want := generate(t, "", ferry)
	want["goexamplecom/v1/mine.go"] = "package v1\n"
	require.Equal(t, want, readTree(t, dir))
	require.NoDirExists(t, filepath.Join(dir, "goexampleorg"))

	want["harbor/v1/types_gen.go"] = "package v1\n"
	writeFile(t, filepath.Join(dir, "harbor/v1/types_gen.go"), "package v1\n")
	expect(1, "will not replace it", ferry, shapes)
	require.Equal(t, want, readTree(t, dir))
}

func TestBadInputNamesItsPlaceAndWritesNothing(t *testing.T) {
	text := readFile(t, ferry)
	edit := func(old, new string) string {
		return text + "---\n" + strings.NewReplacer(old, new, "harbor", "dock").Replace(text)
	}
	kind := func(spec string) string {
		return `{properties: {apiVersion: {const: a.io/v1}, kind: {const: A}, metadata: {}, spec: ` + spec + `}}`
	}
	for input, want := range map[string]string{
		edit("type: integer", "type: int"):                                      `standard input:45: document 2: spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.cars.type: "int" is not a type`,
		edit("required: [route]", "required: route"):                            `spec.required: found "route" where an array should be`,
		edit("[Docked, Sailing]", "[on, off]"):                                  "phase.enum[0]: the values of a string must be strings",
		edit(", plural: ferries", ""):                                           "spec.names.plural: a CRD must have this field",
		edit("scope: Namespaced", "scope: Global"):                              `spec.scope: scope is "Global"`,
		edit("group: harbor.example.com", "group: ../../up"):                    `group is "../../up"`,
		edit("name: v1", "name: v1/../../up"):                                   `version is "v1/../../up"`,
		edit("kind: Ferry", `kind: "F struct{}"`):                               `kind is "F struct{}"`,
		edit("openAPIV3Schema", "openApiSchema"):                                "schema.openAPIV3Schema: a CRD must have this field",
		text + "---\n" + strings.Replace(text, "20", "2", 1):                    "Ferry is defined differently at standard input:1",
		text + "---\na: [":                                                      "standard input: document 2: yaml: line",
		kind("{$ref: '#/definitions/B'}"):                                       `properties.spec.$ref: "#/definitions/B" points to nothing`,
		kind("{$ref: 'other.json#/B'}"):                                         "bundle the schema into one file",
		kind("{type: string, x-go-name: 'A int; B'}"):                           "is not an exported Go name",
		kind(strings.Repeat("{items: ", 600) + "{}" + strings.Repeat("}", 600)): "deeper than the limit",
		"apiVersion: v1\nkind: Pod":                                             "this is not a CRD",
		"# nothing":                                                             "the input is empty",
	} {
		dir := filepath.Join(t.TempDir(), "out")
		status, printed := skiffgen(input, "-out", dir, "-scope", "Cluster", "-")
		require.Equal(t, 1, status, want)
		require.Contains(t, printed, want)
		require.NoDirExists(t, dir)
	}
}

func TestAWrongCommandLineSaysWhatIsMissing(t *testing.T) {
	for args, want := range map[string]string{
		"a.yaml":               "-out is missing",
		"-out x":               "there is no input",
		"-out x -kubeconfig k": "-group must say",
		"-out x -bogus":        "Usage:",
	} {
		status, printed := skiffgen("", strings.Fields(args)...)
		require.Equal(t, 2, status)
		require.Contains(t, printed, want)
	}
}
