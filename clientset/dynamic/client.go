package dynamic

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/clientset/discovery"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/rest"
)

// ResourceClient has every verb for one resource, on untyped objects.
type ResourceClient = typed.Client[*unstructured.Unstructured]

// Client reaches any resource of one server. It is safe for concurrent use.
// Keep one and share it, since it caches what the server offers.
type Client struct {
	rest      *rest.Client
	discovery *discovery.Client
}

// New returns a dynamic client. It makes no request until it is used.
func New(client *rest.Client) *Client {
	return &Client{rest: client, discovery: discovery.New(client)}
}

// Discovery returns the client that c looks names and kinds up with.
func (c *Client) Discovery() *discovery.Client { return c.discovery }

// Resource returns the client for a resource in all namespaces, without asking
// the server. If r has no Kind, objects that are written must state theirs.
func (c *Client) Resource(r typed.Resource) ResourceClient {
	return typed.For[*unstructured.Unstructured](c.rest, r)
}

// ResourceFor is [Client.Resource] for a name such as "deploy" or
// "widgets.example.com"; see [discovery.Client.ResourceFor].
func (c *Client) ResourceFor(ctx context.Context, name string) (ResourceClient, error) {
	r, err := c.discovery.ResourceFor(ctx, name)
	return c.Resource(r), err
}

// ResourceForKind is [Client.Resource] for a kind; see
// [discovery.Client.ResourceForKind].
func (c *Client) ResourceForKind(ctx context.Context, kind schema.GroupVersionKind) (ResourceClient, error) {
	r, err := c.discovery.ResourceForKind(ctx, kind)
	return c.Resource(r), err
}
