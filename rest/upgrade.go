package rest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
)

// Upgrade sends a request whose Header asks for another protocol. On success the
// reply's Body is the connection, an [io.ReadWriteCloser] that outlives ctx and
// [Config.Timeout], but not the client. A refusal is an error that satisfies
// apierrors. The request is not repeated, because even a GET may start a command.
func (c *Client) Upgrade(ctx context.Context, r Request) (*http.Response, error) {
	call := c.begin(ctx, r.Verb, r.Resource)
	defer call.finish()
	call.limitTime(c.timeout)
	req := (&http.Request{
		Method: cmp.Or(r.Method, http.MethodGet),
		URL:    c.URL(r.Path, r.Query),
		Header: r.Header,
		Proto:  "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
	}).WithContext(call.ctx)

	resp, err := call.authenticate(req)
	if err == nil {
		err = call.takeOver(req, resp)
	}
	call.report(req, resp, err)
	if err != nil {
		return nil, err
	}
	return resp, nil
}

// takeOver makes a reply's body the connection, or says why it is none.
func (c *call) takeOver(req *http.Request, resp *http.Response) error {
	if resp.StatusCode != http.StatusSwitchingProtocols {
		if err := c.receive(req, resp); err != nil {
			return err
		}
		resp.Body.Close()
		return fmt.Errorf("the server answered %q instead of switching to %s", resp.Status, req.Header.Get("Upgrade"))
	}
	conn, ok := resp.Body.(io.ReadWriteCloser)
	if !ok {
		resp.Body.Close()
		return fmt.Errorf("the config's transport made the upgraded connection a %T, which cannot be written to", resp.Body)
	}
	life := c.client.life
	resp.Body = &upgraded{conn, life, context.AfterFunc(life, func() { conn.Close() })}
	return nil
}
