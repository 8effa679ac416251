package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCodeForTheFirstReleasesOutputKeepsCompiling(t *testing.T) {
	t.Parallel()
	dir := newModule(t)
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/released")))
	out, input := filepath.Join(dir, "api"), filepath.Join(dir, "crd.yaml")
	types := filepath.Join(out, "ci/v1/types_gen.go")
	writeFile(t, filepath.Join(dir, "user.go"), `package user
import v1 "example.com/user/api/ci/v1"
var _ = v1.PipelineSpec{Tasks: []v1.Finally{{Name: "a", OnError: new(v1.OnErrorStop)}}, Tolerations: []v1.Toleration{{Key: new("k")}}}
`)
	mustRun(t, "", "-out", out, input)
	goCommand(t, dir, "", "build", "./...")

	mustRun(t, "", "-out", out, "-core-types", input)
	requireCode(t, readFile(t, types), "Tolerations []corev1.Toleration", "Tasks []Finally")
	mustRun(t, "", "-out", out, "-check", input)

	writeFile(t, types, readFile(t, types)+"<<<<<<< HEAD\n")
	status, printed := skiffgen("", "-out", out, input)
	require.Equal(t, 1, status)
	require.Contains(t, printed, "delete it to choose new names")
	require.NoError(t, os.Remove(types))
	mustRun(t, "", "-out", out, input)
	requireCode(t, readFile(t, types), "Tasks []Task")
}

func TestALaterReleaseOfACRDKeepsTheNames(t *testing.T) {
	t.Parallel()
	dir := newModule(t)
	const url = "!url: {type: string, pattern: ^http}"
	secrets := func(token, key string) string { return crd("A", "tokenSecret: "+token+", keySecret: "+key) }
	for name, c := range map[string]struct {
		before, after string
		code          []string
		note          string
	}{
		"newfield": {
			crd("A", "headers: "+listOf(pair)), crd("A", "env: "+listOf(pair)+", headers: "+listOf(pair)+", extraHeaders: "+listOf(pair)),
			[]string{"Headers []Header", "Env []Env", "ExtraHeaders []Header"}, "",
		},
		"newkind": {
			crd("A", "gateway: "+pair), crd("A", "gateway: "+pair) + crd("Gateway", "") + crd("AClient", "") + crd("AList", ""),
			[]string{"Gateway *Gateway", "type GatewayObject struct", "type AClient struct { endpoint", "Items []A `", "Gateways(namespace string)"}, "",
		},
		"rivalkeys": {
			crd("A", "foo-bar: {type: string}, mode: {enum: [a-b]}"), crd("A", "fooBar: {type: string}, foo-bar: {type: string}, mode: {enum: [a-b, A-B]}"),
			[]string{"FooBar *string `json:\"foo-bar,", `AModeAB AMode = "a-b"`}, "",
		},
		"narrower": {
			crd("A", "mode: {type: string}, size: {type: integer}, level: {enum: [low]}, tls: "+fields("file")),
			crd("A", "mode: {enum: [a]}, size: {type: integer, format: int32}, level: {type: string}, tls: "+fields("!file")),
			[]string{"Mode *string", "Size *int64", "Level *ALevel", "ALevelLow", "File *string"}, "",
		},
		"diverged": {
			secrets(fields("!name"), fields("!name")), secrets(fields("!name", "!audience", "ttl"), fields("!name", "ttl: {type: integer}")),
			[]string{"TokenSecret *Secret", "KeySecret *Secret", "allows this field. Audience *string", "Name string", "TTL *runtime.RawExtension"},
			"type Secret in a.example.com/v1 no longer have one schema",
		},
		"retyped": {
			secrets(fields("name"), fields("name")), secrets(fields("name"), fields("name: {type: integer}")),
			[]string{"TokenSecret *Secret", "KeySecret *KeySecret"}, "A.spec.keySecret is no longer a Secret",
		},
		"wider": {
			crd("A", "size: {type: integer, format: int32}"), crd("A", "size: {type: integer}"), []string{"Size *int64"}, "A.spec.size changes its type",
		},
		"listed": {
			crd("A", "host: {type: string}"), crd("A", "host: "+listOf("{type: string}")), []string{"Host []string"}, "A.spec.host changes its type",
		},
		"specified": {
			crd("A", "values: {x-kubernetes-preserve-unknown-fields: true}"), crd("A", "values: "+listOf(pair)),
			[]string{"Values *runtime.RawExtension"}, "A.spec.values has a schema, but stays",
		},
		"shrunk": {
			crd("A", "allowed: "+toleration), crd("A", "allowed: "+fields("key")), []string{"Allowed *corev1.Toleration"}, "",
		},
		"outgrown": {
			crd("A", "compute: "+resources), crd("A", "compute: "+fields("limits: "+quantities, "gpus")),
			[]string{"Compute *corev1.ResourceRequirements"}, "A.spec.compute is a corev1.ResourceRequirements, which lacks .gpus",
		},
		"outgrownbyrequired": {
			crd("A", "compute: "+resources), crd("A", "compute: "+fields("limits: "+quantities, "!gpus")),
			[]string{"Compute *Compute", "GPUs string"}, "corev1.ResourceRequirements cannot hold",
		},
		"replaced": {
			crd("A", "compute: "+resources), crd("A", "compute: "+fields("cpus", "gpus")),
			[]string{"Compute *Compute"}, "corev1.ResourceRequirements cannot hold",
		},
		"optional": {
			crd("A", "job: "+fields("!mode: {enum: [a]}", "!paused: {type: boolean}", "!source: "+fields(url), "!size: {type: integer}", "!note")),
			crd("A", "job: "+fields("mode: {enum: [a], default: a}", "paused: {type: boolean, default: false}", "source: "+fields(url), "size: {type: integer}", "note")),
			[]string{"Mode JobMode `json:\"mode,omitempty", "Paused bool `json:\"paused,omitempty", "Source JobSource `json:\"source,omitzero", "Size *int64", "Note *string"},
			"A.spec.job.size becomes a pointer",
		},
		"optionalforone": {
			secrets(fields("!name", url), fields("!name", url)), secrets(fields("!name", url), fields("name: {type: string, minLength: 1}")),
			[]string{"Name *string", "URL string `json:\"url,omitempty"}, "",
		},
	} {
		out := filepath.Join(dir, name)
		mustRun(t, c.before, "-out", out, "-")
		printed := mustRun(t, c.after, "-out", out, "-")
		require.Contains(t, printed, c.note)
		if c.note == "" {
			require.NotContains(t, printed, "changes its type")
		}
		mustRun(t, c.after, "-out", out, "-check", "-")
		files := readTree(t, out)
		requireCode(t, files["a/v1/types_gen.go"]+files["a/v1/client_gen.go"], c.code...)
	}
	goCommand(t, dir, "", "build", "./...")
}

func TestAPinDecidesAboutAFieldThatATypeOfKubernetesLacks(t *testing.T) {
	out, later := t.TempDir(), crd("A", "compute: "+fields("limits: "+quantities, "requests: "+quantities, "gpus"))
	requireTypes(t, out, later, map[string]string{"A.spec.compute": "Compute"})
	printed := requireTypes(t, out, later, map[string]string{"A.spec.compute": "corev1.ResourceRequirements"}, "-name", "A.spec.compute=corev1.ResourceRequirements")
	require.Contains(t, printed, "lacks .gpus")
	requireTypes(t, out, later, map[string]string{"A.spec.compute": "Limits", "A.spec.compute.gpus": "string"}, "-name", "A.spec.compute=Limits")
}

func TestAnUnchangedSchemaChangesNoType(t *testing.T) {
	for _, input := range []string{"testdata/crds", "../../hack/apis/schemas"} {
		args := []string{"-no-client", "-out", t.TempDir(), input}
		mustRun(t, "", args...)
		require.NotContains(t, mustRun(t, "", args...), "changes its type")
	}
}

func TestANewGroupMovesNoPackage(t *testing.T) {
	out, first := t.TempDir(), crd("A", "")
	mustRun(t, first, "-out", out, "-")
	mustRun(t, first+strings.ReplaceAll(first, "a.example.com", "a.other.org"), "-out", out, "-")
	require.Contains(t, readFile(t, filepath.Join(out, "a/v1/types_gen.go")), "a.example.com/v1")
	require.Contains(t, readFile(t, filepath.Join(out, "aother/v1/types_gen.go")), "a.other.org/v1")
}
