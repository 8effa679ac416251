package main

import (
	"encoding/json"
	"fmt"
	"maps"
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

// roundTrip stores each random object as plain JSON, and has generated code read
// and update it, and modify it. It must stay exactly as it was. Generated code also
// creates it, which may lose only what the Go value cannot say.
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
		updated := decode(t, send(t, "GET", strings.Replace(path, "/typed-", "/plain-typed-", 1), nil))
		require.Equal(t, object{"updated": "yes", "modified": "yes"}, child(updated, "metadata", "labels"))
		require.Equal(t, child(plain, "metadata")["generation"], child(updated, "metadata")["generation"], path)
		updated["metadata"] = plain["metadata"]
		require.Empty(t, cmp.Diff(plain, updated), "%s after Update and Modify", path)

		created := decode(t, send(t, "GET", path, nil))
		created["metadata"] = plain["metadata"]
		require.Empty(t, cmp.Diff(asGoValue(plain, created, goTypes[path]), created), "%s after Create", path)
	}
}

// asGoValue returns what a Go value can say of a document: it has no spelling, and the
// types of Kubernetes cannot tell some zeros from no value. Those go where created lacks
// them, and an empty string that a type always writes comes where created has it.
func asGoValue(value, created any, goType *earlier.Type) any {
	core := strings.HasPrefix(goType.Name.Path, "k8s.io/")
	switch value := value.(type) {
	case []any:
		items, others := []any{}, created.([]any)
		for i, item := range value {
			items = append(items, asGoValue(item, others[i], goType))
		}
		return items
	case object:
		members := object{}
		others, _ := created.(object)
		for key, member := range value {
			inner := goType // of a map's values
			if field := goType.Fields[key]; field != nil {
				inner = field.Type
			}
			if others[key] != nil || !core || !isZero(member) {
				members[key] = asGoValue(member, others[key], inner)
			}
		}
		for key, other := range others {
			if _, stated := value[key]; core && !stated && other == "" {
				members[key] = other
			}
		}
		return members
	}
	if spelling, ok := respelled[value]; ok && created != value {
		return spelling
	}
	return value
}

// isZero reports whether a value may be the zero of a scalar or a struct. An empty list is not.
func isZero(value any) bool {
	if members, ok := value.(object); ok {
		return !slices.ContainsFunc(slices.Collect(maps.Values(members)), func(member any) bool { return !isZero(member) })
	}
	return slices.Contains([]string{"", "0", "false"}, fmt.Sprint(value))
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
