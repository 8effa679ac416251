package discovery

import (
	"context"
	"fmt"
	"net/http"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/rest"
)

// Client reads what one server offers. It is safe for concurrent use. Keep one
// and share it, since it holds the cache behind [Client.ResourceFor].
type Client struct {
	rest  *rest.Client
	cache *cache
}

// New returns a discovery client. It makes no request until it is used.
func New(client *rest.Client) *Client {
	c := &Client{rest: client}
	c.cache = newCache(c.survey)
	return c
}

func request(path, accept string) rest.Request {
	return rest.Request{Path: path, Header: http.Header{"Accept": {accept}}, Verb: "get"}
}

func (c *Client) read(ctx context.Context, path, accept string) ([]byte, error) {
	data, err := c.rest.Read(ctx, request(path, accept))
	if err != nil {
		return nil, explainGet(path, err)
	}
	return data, nil
}

func explainGet(path string, err error) error {
	return failure.WithStatus(fmt.Errorf("get %s: %w", path, err))
}

func get[T any](ctx context.Context, c *Client, path string) (*T, error) {
	data, err := c.read(ctx, path, codec.MediaJSON)
	if err != nil {
		return nil, err
	}
	return decode[T](path, data)
}

func decode[T any](path string, data []byte) (*T, error) {
	document := new(T)
	if err := codec.UnmarshalJSON(data, document); err != nil {
		return nil, fmt.Errorf("get %s: the reply is not the expected JSON; is this an API server? %w", path, err)
	}
	return document, nil
}

// lacks is the error for JSON that decodes, but as an empty document.
func lacks(path, what string) error {
	return fmt.Errorf("get %s: the reply has no %s; is this an API server?", path, what)
}
