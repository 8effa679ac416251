package discovery

import (
	"context"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/internal/codec"
)

// OpenAPIV2 returns the Swagger 2.0 document of the whole API, in JSON.
func (c *Client) OpenAPIV2(ctx context.Context) ([]byte, error) {
	return c.readJSON(ctx, "/openapi/v2", codec.MediaJSON)
}

// OpenAPIV3 returns the OpenAPI 3 document of "v1", "apps/v1" or another group
// version, in JSON. Servers before 1.24 answer NotFound.
func (c *Client) OpenAPIV3(ctx context.Context, groupVersion string) ([]byte, error) {
	path, err := groupVersionPath("/openapi/v3", groupVersion)
	if err != nil {
		return nil, err
	}
	return c.readJSON(ctx, path, codec.MediaJSON)
}

// OpenAPIV3GroupVersions returns, sorted, what [Client.OpenAPIV3] has documents for.
func (c *Client) OpenAPIV3GroupVersions(ctx context.Context) ([]string, error) {
	index, err := get[struct {
		Paths map[string]struct{} `json:"paths"`
	}](ctx, c, "/openapi/v3")
	if err != nil {
		return nil, err
	}
	var groupVersions []string
	for path := range index.Paths {
		root, groupVersion, _ := strings.Cut(path, "/")
		if root == "api" && groupVersion != "" || root == "apis" && strings.Contains(groupVersion, "/") {
			groupVersions = append(groupVersions, groupVersion)
		}
	}
	slices.Sort(groupVersions)
	return groupVersions, nil
}

// readJSON returns a document undecoded, but never a proxy's page in its place.
func (c *Client) readJSON(ctx context.Context, path, accept string) ([]byte, error) {
	data, err := c.read(ctx, path, accept)
	if err != nil {
		return nil, err
	}
	if _, err := decode[struct{}](path, data); err != nil {
		return nil, err
	}
	return data, nil
}
