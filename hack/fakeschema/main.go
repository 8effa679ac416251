// Fakeschema writes the schemas that package clientset/fake embeds. It starts a
// real API server, reads its OpenAPI v3 documents, and keeps what the kinds
// refer to, without descriptions.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

type object = map[string]any

func main() {
	out := flag.String("o", "schemas.json", "the `file` to write")
	flag.Parse()
	if err := run(context.Background(), *out); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out string) (err error) {
	// The gates switch on the kinds of alpha and beta APIs.
	cluster, err := testcluster.Launch(ctx, testcluster.Options{APIServerFlags: []string{"--feature-gates=AllAlpha=true,AllBeta=true"}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	client, err := rest.NewClient(cluster.Config())
	if err != nil {
		return err
	}
	defer client.Close()
	data, err := generate(ctx, client)
	if err != nil {
		return err
	}
	return os.WriteFile(out, data, 0o644)
}

func generate(ctx context.Context, client *rest.Client) ([]byte, error) {
	get := func(path string, into any) error {
		data, err := client.Read(ctx, rest.Request{Path: path})
		if err != nil {
			return fmt.Errorf("get %s: %w", path, err)
		}
		return json.Unmarshal(data, into)
	}
	var release struct{ Major, Minor, GitVersion string }
	if err := get("/version", &release); err != nil {
		return nil, err
	}
	var index struct{ Paths object }
	if err := get("/openapi/v3", &index); err != nil {
		return nil, err
	}
	kinds, schemas := object{}, object{}
	for _, path := range slices.Sorted(maps.Keys(index.Paths)) {
		var document struct {
			Components struct{ Schemas map[string]object }
		}
		if err := get("/openapi/v3/"+path, &document); err != nil {
			return nil, err
		}
		for name, s := range document.Components.Schemas {
			names := kindsOf(s)
			if len(names) > 1 || len(names) == 1 && strings.HasSuffix(name, "List") {
				continue // options, events and lists, which no object contains
			}
			for _, kind := range names {
				kinds[kind] = name
			}
			schemas[name] = strip(s)
		}
	}

	var file bytes.Buffer
	fmt.Fprintf(&file, `{"release":{"major":%q,"minor":%q,"gitVersion":%q}`, release.Major, release.Minor, release.GitVersion)
	if err := writeSection(&file, "kinds", kinds); err != nil {
		return nil, err
	}
	if err := writeSection(&file, "schemas", schemas); err != nil {
		return nil, err
	}
	file.WriteString("}\n")
	return file.Bytes(), nil
}

func kindsOf(s object) (names []string) {
	list, _ := s["x-kubernetes-group-version-kind"].([]any)
	for _, item := range list {
		gvk := item.(object)
		version := schema.GroupVersion{Group: gvk["group"].(string), Version: gvk["version"].(string)}
		names = append(names, fmt.Sprint(version, "/", gvk["kind"]))
	}
	return names
}

// strip removes from a schema the prose, and the wrapping that it needed.
func strip(s object) object {
	delete(s, "description")
	if value, ok := s["default"].(object); ok && len(value) == 0 {
		delete(s, "default")
	}
	if all, _ := s["allOf"].([]any); len(all) == 1 {
		delete(s, "allOf")
		maps.Copy(s, all[0].(object))
	}
	properties, _ := s["properties"].(object)
	for _, child := range append(slices.Collect(maps.Values(properties)), s["items"], s["additionalProperties"]) {
		if child, ok := child.(object); ok {
			strip(child)
		}
	}
	return s
}

// writeSection writes one entry a line, so that an upgrade has a readable diff.
func writeSection(file *bytes.Buffer, title string, entries object) error {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		data, err := json.Marshal(entries[name])
		if err != nil {
			return err
		}
		lines = append(lines, fmt.Sprintf("%q:%s", name, data))
	}
	fmt.Fprintf(file, ",\n%q:{\n%s\n}", title, strings.Join(lines, ",\n"))
	return nil
}
