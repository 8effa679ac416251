package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubeskiff/skiff/internal/codec/documents"
	"github.com/kubeskiff/skiff/internal/gen/client"
	"github.com/kubeskiff/skiff/internal/gen/earlier"
	"github.com/kubeskiff/skiff/internal/gen/gotypes"
	"github.com/kubeskiff/skiff/internal/gen/naming"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func encode(t *testing.T, value any) []byte {
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return data
}

func decode(t *testing.T, data []byte) (value object) {
	require.NoError(t, kubejson.Unmarshal(data, &value))
	return value
}

// send makes a request that no generated type has a part in.
func send(t *testing.T, method, path string, body []byte) []byte {
	plain := clustertest.Client(t)
	defer plain.Close()
	reply, err := plain.Read(t.Context(), rest.Request{
		Method: method, Path: path, Body: body,
		Header: http.Header{"Accept": {rest.ContentTypeJSON}, "Content-Type": {rest.ContentTypeJSON}},
	})
	require.NoError(t, err, path)
	return reply
}

// TestRandomObjectsSurviveGeneratedTypes also tries the CRD files in the folder
// that SKIFF_TEST_CRDS names.
func TestRandomObjectsSurviveGeneratedTypes(t *testing.T) {
	t.Parallel()
	samples := map[string]int{shapes: 60, names: 3}
	if dir := os.Getenv("SKIFF_TEST_CRDS"); dir != "" {
		files, err := filepath.Glob(filepath.Join(dir, "*.yaml"))
		require.NoError(t, err)
		require.NotEmpty(t, files)
		for _, file := range files {
			samples[file] = 8
		}
	}
	for file, count := range samples {
		t.Run(filepath.Base(file), func(t *testing.T) { roundTrip(t, file, count) })
	}
}

// A target is a generated client, as the driver in testdata/roundtrip finds it.
type target struct {
	Package, Accessor, Name string
	Object                  object
}

var declaration = regexp.MustCompile(`(?s)Group: "(.*?)", Version: "(.*?)", Kind: "(.*?)".*?Client\) (\w+)\(`)

// buildDriver generates code for a file in a module of its own, adds the driver,
// and returns the module and its clients by "group/version/kind".
func buildDriver(t *testing.T, file string) (dir string, targets map[string]target) {
	dir, targets = newModule(t), map[string]target{}
	files := generate(t, "", file)
	require.Equal(t, files, generate(t, "", file), "a second run")
	var imports, clients string
	for name, code := range files {
		writeFile(t, filepath.Join(dir, name), code)
		if pkg, ok := strings.CutSuffix(name, "/client_gen.go"); ok {
			alias := strings.ReplaceAll(pkg, "/", "")
			imports += fmt.Sprintf("import %s %q\n", alias, "example.com/user/"+pkg)
			clients += fmt.Sprintf("%q: %s.%s(c),", pkg, alias, regexp.MustCompile(`func (New\w*)\(`).FindStringSubmatch(code)[1])
			_, resources, _ := strings.Cut(code, "\nvar ")
			for _, m := range declaration.FindAllStringSubmatch(strings.ReplaceAll(resources, "GroupVersionKind{Group", ""), -1) {
				targets[strings.Join(m[1:4], "/")] = target{Package: pkg, Accessor: m[4]}
			}
		}
	}
	writeFile(t, filepath.Join(dir, "main.go"), readFile(t, "testdata/roundtrip/main.go"))
	writeFile(t, filepath.Join(dir, "groups.go"), "package main\nimport \"github.com/kubeskiff/skiff/rest\"\n"+imports+
		"func groupClients(c *rest.Client) map[string]any { return map[string]any{"+clients+"} }\n")
	goCommand(t, dir, "", "vet", "./...")
	return dir, targets
}

// roundTrip stores each random object twice: as plain JSON, and by a create, a
// read and an update through generated code. The server must hold the same.
func roundTrip(t *testing.T, file string, count int) {
	dir, targets := buildDriver(t, file)
	docs, err := documents.ReadPath(file)
	require.NoError(t, err)
	random := sampler{Rand: rand.New(rand.NewPCG(1, 2)), fillRequired: file != shapes}
	generated, err := earlier.Read(dir, gotypes.TypesFile, client.FileName)
	require.NoError(t, err)
	var script []byte
	want, goTypes := map[string]object{}, map[string]*earlier.Type{}
	for _, doc := range docs {
		install(t, decode(t, doc.JSON))
		spec := child(decode(t, doc.JSON), "spec")
		for _, version := range spec["versions"].([]any) {
			version := version.(object)
			if version["served"] != true {
				continue
			}
			apiVersion, kind := fmt.Sprint(spec["group"], "/", version["name"]), child(spec, "names")["kind"]
			path := fmt.Sprint("/apis/", apiVersion, "/", child(spec, "names")["plural"])
			if spec["scope"] == "Namespaced" {
				path = strings.Replace(path, apiVersion, apiVersion+"/namespaces/default", 1)
			}
			for range count {
				call := targets[fmt.Sprint(apiVersion, "/", kind)]
				call.Name = fmt.Sprint("typed-", len(want))
				call.Object = random.value("", child(version, "schema", "openAPIV3Schema"), false).(object)
				call.Object["apiVersion"], call.Object["kind"] = apiVersion, kind
				call.Object["metadata"] = object{"name": "plain-" + call.Name}
				want[path+"/"+call.Name] = decode(t, send(t, "POST", path, encode(t, call.Object)))
				goTypes[path+"/"+call.Name] = generated[apiVersion].Kinds[naming.Type(kind.(string))]
				call.Object["metadata"] = object{"name": call.Name}
				script = append(script, encode(t, call)...)
			}
		}
	}
	goCommand(t, dir, string(script), "run", ".", clustertest.Cluster(t).Kubeconfig())

	require.NotEmpty(t, want)
	for path, plain := range want {
		got := decode(t, send(t, "GET", path, nil))
		require.Equal(t, "yes", child(got, "metadata", "labels")["updated"])
		got["metadata"] = plain["metadata"]
		require.Empty(t, cmp.Diff(withoutCoreZeros(plain, goTypes[path]), withoutCoreZeros(got, goTypes[path])), path)

		modified := decode(t, send(t, "GET", strings.Replace(path, "/typed-", "/plain-typed-", 1), nil))
		require.Equal(t, "yes", child(modified, "metadata", "labels")["updated"])
		modified["metadata"] = plain["metadata"]
		require.Empty(t, cmp.Diff(plain, modified), "%s after Modify", path)
	}
}

// withoutCoreZeros removes the zeros inside the types of k8s.io/api, which write
// some and leave out others. Everywhere else a zero must stay as it is.
func withoutCoreZeros(value any, goType *earlier.Type) any {
	core := strings.HasPrefix(goType.Name.Path, "k8s.io/api/")
	switch value := value.(type) {
	case []any:
		items := []any{}
		for _, item := range value {
			items = append(items, withoutCoreZeros(item, goType))
		}
		return items
	case object:
		members := object{}
		for key, member := range value {
			inner := goType // of a map's values
			if field := goType.Fields[key]; field != nil {
				inner = field.Type
			}
			member = withoutCoreZeros(member, inner)
			if !core || !slices.Contains([]string{"", "0", "false", "[]", "map[]"}, fmt.Sprint(member)) {
				members[key] = member
			}
		}
		return members
	}
	return value
}

// install installs a CRD that accepts the sampler's values, and whose status is
// written along with the rest.
func install(t *testing.T, crd object) {
	for _, version := range child(crd, "spec")["versions"].([]any) {
		delete(version.(object), "subresources")
		loosen(child(version.(object), "schema", "openAPIV3Schema"))
	}
	delete(child(crd, "spec"), "conversion")
	clustertest.InstallCRD(t, clustertest.Config(t), string(encode(t, crd)))
}
