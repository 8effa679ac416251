// Refresh rewrites hack/apis/served.tsv from the discovery documents of a real
// API server, which it starts with every version and feature turned on. Run it
// from the root of the repository, and then run "go generate ./...".
package main

import (
	"context"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/gen/api"
	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

const header = `# What a current server lists with every API turned on. Written by "go run ./hack/apis/refresh".` + "\n"

func main() {
	text, err := table(context.Background())
	if err == nil {
		err = os.WriteFile("hack/apis/served.tsv", []byte(text), 0o666)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func table(ctx context.Context) (string, error) {
	cluster, err := testcluster.Launch(ctx, testcluster.Options{APIServerFlags: []string{"--feature-gates=AllAlpha=true,AllBeta=true"}})
	if err != nil {
		return "", err
	}
	defer func() { _ = cluster.Close() }()
	client, err := rest.NewClient(cluster.Config())
	if err != nil {
		return "", err
	}
	defer client.Close()

	groups, err := get[metav1.APIGroupList](ctx, client, "/apis")
	if err != nil {
		return "", err
	}
	resources, err := list(ctx, client, "/api/v1", "", "v1")
	if err != nil {
		return "", err
	}
	for _, group := range groups.Groups {
		for _, v := range group.Versions {
			more, err := list(ctx, client, "/apis/"+v.GroupVersion, group.Name, v.Version)
			if err != nil {
				return "", err
			}
			resources = append(resources, more...)
		}
	}
	return header + api.FormatTable(resources), nil
}

func list(ctx context.Context, client *rest.Client, path, group, version string) ([]api.Resource, error) {
	listed, err := get[metav1.APIResourceList](ctx, client, path)
	var resources []api.Resource
	for _, r := range listed.APIResources {
		if strings.Contains(r.Name, "/") {
			continue
		}
		subresources := map[string][]string{}
		for _, sub := range listed.APIResources {
			if name, ok := strings.CutPrefix(sub.Name, r.Name+"/"); ok {
				subresources[name] = slices.Sorted(slices.Values(sub.Verbs))
			}
		}
		resources = append(resources, api.Resource{
			Group: group, Version: version, Kind: r.Kind, Plural: r.Name, Namespaced: r.Namespaced,
			ShortNames: r.ShortNames, Verbs: slices.Sorted(slices.Values(r.Verbs)), Subresources: subresources,
		})
	}
	return resources, err
}

func get[T any](ctx context.Context, client *rest.Client, path string) (value T, err error) {
	body, err := client.Read(ctx, rest.Request{Path: path, Header: map[string][]string{"Accept": {rest.ContentTypeJSON}}})
	if err == nil {
		err = json.Unmarshal(body, &value)
	}
	return value, err
}
