package dynamic

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/rest"
)

// TableClient reads a resource as the server prints it: the columns and cells
// of kubectl get. A whole number in a cell is an int64.
type TableClient struct {
	endpoint *verbs.Endpoint
	include  metav1.IncludeObjectPolicy
}

// Table returns the table client for a resource in all namespaces.
func (c *Client) Table(r typed.Resource) TableClient {
	return TableClient{endpoint: verbs.New(c.rest, verbs.Resource(r), "", nil)}
}

// Namespace returns the client for one namespace, or for all if it is "".
func (c TableClient) Namespace(namespace string) TableClient {
	c.endpoint = c.endpoint.In(namespace)
	return c
}

// Include returns a client whose rows carry this much of their object, as JSON
// in Object.Raw. The default is metav1.IncludeMetadata.
func (c TableClient) Include(policy metav1.IncludeObjectPolicy) TableClient {
	c.include = policy
	return c
}

// Get returns a table whose one row is the named object.
func (c TableClient) Get(ctx context.Context, name string, opts rest.GetOptions) (table *metav1.Table, err error) {
	path, err := c.endpoint.ObjectPath(name)
	if err == nil {
		table, err = c.read(ctx, "get", path, opts.Query())
	}
	return table, c.endpoint.Explain("get a table of", name, err)
}

// List returns a row for each object that opts selects. With a Limit it returns
// one page, whose Continue token leads to the next.
func (c TableClient) List(ctx context.Context, opts rest.ListOptions) (*metav1.Table, error) {
	table, err := c.list(ctx, opts)
	return table, c.endpoint.Explain("list a table of", "", err)
}

func (c TableClient) list(ctx context.Context, opts rest.ListOptions) (*metav1.Table, error) {
	path, err := c.endpoint.CollectionPath()
	switch {
	case err != nil:
		return nil, err
	case opts.Watch:
		return nil, errors.New("ListOptions.Watch is set, and a table cannot be watched")
	case opts.Limit != 0 || opts.Continue != "":
		return c.read(ctx, "list", path, opts.Query())
	}
	opts.Limit = verbs.PageSize // keeps each reply under the client's size limit
	var table *metav1.Table
	_, err = verbs.EachPage(opts, func(opts rest.ListOptions) (metav1.ListMeta, error) {
		page, err := c.read(ctx, "list", path, opts.Query())
		switch {
		case err != nil:
			return metav1.ListMeta{}, err
		case table == nil:
			table = page
		default:
			table.ListMeta, table.Rows = page.ListMeta, append(table.Rows, page.Rows...)
		}
		return page.ListMeta, nil
	})
	if err != nil {
		return nil, err
	}
	return table, nil
}

func (c TableClient) read(ctx context.Context, verb, path string, options url.Values) (*metav1.Table, error) {
	query := url.Values{}
	maps.Copy(query, options)
	if c.include != "" {
		query.Set("includeObject", string(c.include))
	}
	data, err := c.endpoint.Client.Read(ctx, rest.Request{
		Path: path, Query: query, Header: http.Header{"Accept": {codec.MediaJSON + ";g=meta.k8s.io;v=v1;as=Table"}},
		Verb: verb, Resource: c.endpoint.Resource.GroupResource().String(),
	})
	if err != nil {
		return nil, err
	}
	var table metav1.Table
	if err := codec.UnmarshalJSON(data, &table); err != nil {
		return nil, fmt.Errorf("decode the reply: %w", err)
	}
	if table.Kind != "Table" {
		return nil, fmt.Errorf("the reply is a %q, not a Table", table.Kind)
	}
	return &table, nil
}
