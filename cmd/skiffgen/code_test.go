package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
)

func TestTypesAreExactAndIdiomatic(t *testing.T) {
	files := generate(t, "", shapes)
	require.Len(t, files, 3, "a version that is not served is left out")
	requireCode(t, files["x3dprint/v1/types_gen.go"],
		"// APIURL is where to call. APIURL *string `json:\"apiUrl,omitempty\"`", "PodIDs []string `json:\"podIds,omitzero\"`",
		"Count int64 `json:\"count\"`", "Defaulted *bool `json:\"defaulted,omitempty\"`", "Maybe *string `json:\"maybe\"`",
		"FooBar *int64 `json:\"fooBar,", "FooBar2 *string `json:\"fooBar2,", "*string `json:\"foo-bar,",
		"MapOfMaps map[string]map[string]int64", "MapOfLists map[string][]MapOfList", "Matrix [][]*float64",
		"Limits map[string]resource.Quantity", "Port *intstr.IntOrString", "Since *metav1.Time", "Every *metav1.Duration", "Blob []byte",
		"Selector *metav1.LabelSelector", "Conditions []metav1.Condition", "Metadata *metav1.ObjectMeta", "Anything *runtime.RawExtension",
		"PasswordSecret *corev1.SecretKeySelector", "Resources *corev1.ResourceRequirements", "Tolerations []corev1.Toleration",
		"KeySecretRef *SecretRef", "TokenSecretRef *SecretRef", `ChaosTypeNotEqual ChaosType = "!="`, `ChaosTypeEmpty ChaosType = ""`)
	requireCode(t, files["x3dprint/v1/client_gen.go"],
		`Group: "3d-print.example.com", Version: "v1", Kind: "Chaos", Plural: "chaos"`,
		"Chaos(namespace string) ChaosClient", "typed.Status[*Chaos] typed.Scaler }")
}

func TestEachGroupGetsAFolderOfItsOwn(t *testing.T) {
	files := generate(t, "", names)
	dirs := map[string]bool{}
	for name := range files {
		dirs[filepath.ToSlash(filepath.Dir(name))] = true
	}
	require.Equal(t, []string{"abexample/v1", "abexample2/v1", "goexamplecom/v1", "goexampleorg/funcapi", "internalapi/v1beta"},
		slices.Sorted(maps.Keys(dirs)))
	requireCode(t, files["goexamplecom/v1/client_gen.go"], "Gateways() GatewayClient", "typed.CollectionDeleter }")
	requireCode(t, files["goexampleorg/funcapi/client_gen.go"], "func NewClient(client *rest.Client) *GroupClient", "People()")
}

func TestJSONSchemaTakesWhatItLacksFromFlags(t *testing.T) {
	t.Parallel()
	dir := newModule(t)
	args := []string{"-out", dir, "testdata/schemas/tree.json"}
	for _, flag := range [][2]string{{"-group", "forest.example.com"}, {"-version", "v1"}, {"-scope", "Namespaced"}} {
		status, printed := skiffgen("", args...)
		require.Equal(t, 1, status)
		require.Contains(t, printed, "give it with "+flag[0])
		args = append(args, flag[:]...)
	}
	status, printed := skiffgen("", append(args, "-scope", "Cluster*=Cluster", "-plural", "ClusterGrove=clusterwoods")...)
	require.Zero(t, status, printed)
	require.Contains(t, printed, `no plural for "Tree", so it is "trees"`)

	files := readTree(t, filepath.Join(dir, "forest", "v1"))
	requireCode(t, files["types_gen.go"], "Spec Branch `", "Twin *Branch `json:\"twin\"`", "Shoots []Branch", "Rings []runtime.RawExtension",
		"Inner map[string]Nest", "Graft *Graft", "Bark *Bark", "Oldest *Tree", "Ripe *bool", "Since *metav1.Time")
	requireCode(t, files["client_gen.go"], "Trees(namespace string)", "Clusterwoods() ClusterGroveClient", "typed.Status[*Tree]")
	goCommand(t, dir, "", "vet", "./...")
}

func TestANamesakeOfAWellKnownTypeKeepsItsFields(t *testing.T) {
	const document = `
definitions:
  Job:
    properties:
      apiVersion: {const: example.com/v1}
      kind: {type: string}
      metadata: {$ref: "#/definitions/v1.ObjectMeta"}
      state: {$ref: "#/definitions/v1.Status"}
      when: {$ref: "#/definitions/acme.meta.v1.Condition"}
      took: {$ref: "#/definitions/v1.Duration"}
      limit: {$ref: "#/definitions/meta.v1.Duration"}
  v1.Status: {properties: {exitCode: {type: integer}}}
  acme.meta.v1.Condition: {properties: {expression: {type: string}}}
  v1.Duration: {type: integer}
  meta.v1.Duration: {type: string}
`
	requireCode(t, generate(t, document, "-scope", "Cluster", "-")["example/v1/types_gen.go"],
		"State *Status", "ExitCode *int64", "When *Condition", "Expression *string", "Took *int64", "Limit *metav1.Duration")
}

func TestAKindMayBeComposedOfParts(t *testing.T) {
	const document = `
definitions:
  Object: {properties: {apiVersion: {type: string}, kind: {type: string}, metadata: {type: object}}}
  Loop: {allOf: [{$ref: "#/definitions/Loop"}]}
  job:
    allOf:
      - $ref: "#/definitions/Object"
      - properties: {kind: {const: Job}, status: {type: string}}
`
	files := generate(t, document, "-group", "example.com", "-version", "v1", "-scope", "Cluster", "-kind", "Job", "-")
	requireCode(t, files["example/v1/types_gen.go"], "type Job struct", "Status *string")
	requireCode(t, files["example/v1/client_gen.go"], "typed.Status[*Job]")
}

func TestAClientForExistingTypes(t *testing.T) {
	dir, crds := newModule(t), readFile(t, names)
	require.NoError(t, os.CopyFS(filepath.Join(dir, "fleet", "v1"), os.DirFS("testdata/existing")))
	t.Chdir(dir)
	client := func(out, stdin string, args ...string) string {
		status, printed := skiffgen(stdin, append(args, "-out", out, "-types", "./fleet/v1")...)
		require.Zero(t, status, printed)
		return readFile(t, filepath.Join(out, "skiff_gen.go"))
	}

	beside := client("fleet/v1", "")
	requireCode(t, beside, "package v1", "Craft() CraftClient", "typed.Lister[*Craft, *CraftList]", "typed.Status[*Craft]", "type GroupClient",
		"typed.Endpoint typed.Getter[*Gateway] typed.Lister[*Gateway, *typed.List[*Gateway]] }", "Gateways(namespace string)")
	require.NotContains(t, beside, "Template")
	require.Equal(t, beside, client("fleet/v1", ""), "a second run ignores the first one's file")

	requireCode(t, client("fleet-client", ""), "package fleetclient", `fleetv1 "example.com/user/fleet/v1"`, "typed.Getter[*fleetv1.Craft]")
	requireCode(t, client("fromcrd", crds, "-"), `Group: "go.example.com"`, "Gateways() GatewayClient")
	goCommand(t, dir, "", "vet", "./...")
}

func TestEachPackageOfTypesGetsAClient(t *testing.T) {
	dir := newModule(t)
	types := readFile(t, "testdata/existing/types.go")
	writeFile(t, filepath.Join(dir, "api/v1/types.go"), types)
	writeFile(t, filepath.Join(dir, "api/v2/types.go"), strings.Replace(types, "package v1", "package v2", 1))
	writeFile(t, filepath.Join(dir, "api/util/util.go"), "package util\n")
	t.Chdir(dir)

	const beside = "example.com/user/api/v1\nexample.com/user/api/v2\n"
	require.Equal(t, beside, mustRun(t, "", "-types", "./api/..."))
	require.Equal(t, beside, mustRun(t, "", "-types", "./api/...", "-out", "api"))
	require.Equal(t, "example.com/user/clients/fleet/v1\nexample.com/user/clients/fleet/v2\n",
		mustRun(t, "", "-types", "./api/v1", "-types", "./api/v2", "-out", "clients"))

	require.Contains(t, readFile(t, "api/v1/skiff_gen.go"), "//go:build !ignore_autogenerated")
	goCommand(t, dir, "", "list", "-tags=ignore_autogenerated", "./clients/fleet/v1")

	writeFile(t, "api/v2/types.go", "package v2\n")
	mustRun(t, "", "-types", "./api/...")
	require.NoFileExists(t, "api/v2/skiff_gen.go", "the client of a package that has lost its kinds")

	for args, want := range map[string]string{
		"-types ./api/v1 -types ./api/util":      "package example.com/user/api/util has no struct",
		"-types ./api/util/...":                  "./api/util/... has no struct",
		"-types ./api/v1 -types ./absent/...":    "absent",
		"-types k8s.io/api/coordination/v1":      "-out must say where",
		"-types ./api/v1 -name Craft.spec=Plans": "-types writes none",
	} {
		status, printed := skiffgen("", strings.Fields(args)...)
		require.NotZero(t, status, args)
		require.Contains(t, printed, want)
	}
}

func TestALiveClusterGivesTheSameCodeAsItsCRD(t *testing.T) {
	t.Parallel()
	cluster := clustertest.Cluster(t)
	clustertest.InstallCRD(t, cluster.Config(), readFile(t, ferry))
	require.Equal(t, generate(t, "", ferry), generate(t, "", "-kubeconfig", cluster.Kubeconfig(), "-group", "harbor.example.com"))

	status, printed := skiffgen("", "-out", t.TempDir(), "-kubeconfig", cluster.Kubeconfig(), "-group", "absent.example.com")
	require.Equal(t, 1, status)
	require.Contains(t, printed, `does not serve the group "absent.example.com"`)
}

func TestOpenAPIGivesExactlyTheServedVerbs(t *testing.T) {
	t.Parallel()
	dir, kubeconfig := newModule(t), clustertest.Cluster(t).Kubeconfig()
	v2 := string(send(t, "GET", "/openapi/v2", nil))
	for _, group := range []string{"core", "apps", "authentication.k8s.io", "apiextensions.k8s.io"} {
		label, _, _ := strings.Cut(group, ".")
		for name, args := range map[string][]string{"v2": {"-"}, "v3": {"-kubeconfig", kubeconfig}} {
			out := filepath.Join(dir, name+label)
			status, printed := skiffgen(v2, append(args, "-out", out, "-group", group)...)
			require.Zero(t, status, printed)
			// Skiff's own clients come from discovery, which is a second source.
			require.Equal(t, clientOutline(readFile(t, "../../clientset/typed/"+label+"/v1/client_gen.go")),
				clientOutline(readFile(t, filepath.Join(out, label, "v1", "client_gen.go"))), name+" "+group)
		}
	}
	goCommand(t, dir, "", "vet", "./...")
}

// clientOutline returns the resources, parts and methods of a client, without their Go types.
func clientOutline(code string) (outline []string) {
	for line := range strings.Lines(code) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "Group:") || strings.HasPrefix(line, "typed.") || strings.HasPrefix(line, "func (c") {
			line, _, _ = strings.Cut(line, "[")
			line, _, _ = strings.Cut(line, "(ctx")
			outline = append(outline, line)
		}
	}
	return outline
}
