package discovery

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Ready returns nil if the server is ready for requests. Otherwise the error
// names the checks that fail.
func (c *Client) Ready(ctx context.Context) error { return c.check(ctx, "/readyz") }

// Live returns nil if the server is in no need of a restart. Otherwise the
// error names the checks that fail.
func (c *Client) Live(ctx context.Context) error { return c.check(ctx, "/livez") }

func (c *Client) check(ctx context.Context, path string) error {
	verdict, err := c.read(ctx, path, "*/*")
	switch {
	case err == nil && strings.TrimSpace(string(verdict)) != "ok":
		return lacks(path, `"ok"`)
	case apierrors.IsInternalError(err):
		if failed := c.failedChecks(ctx, path); len(failed) > 0 {
			return explainGet(path, apierrors.NewInternalError(errors.New(strings.Join(failed, "; "))))
		}
	}
	return err
}

// failedChecks reads the server's whole report. An error holds only its start,
// which is mostly checks that pass.
func (c *Client) failedChecks(ctx context.Context, path string) (failed []string) {
	const patience, maxReport = 5 * time.Second, 1 << 20
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.rest.URL(path, nil).String(), nil)
	if err != nil {
		return nil
	}
	resp, err := c.rest.RoundTrip(req)
	if err != nil {
		return nil
	}
	defer resp.Body.Close()
	for lines := bufio.NewScanner(io.LimitReader(resp.Body, maxReport)); lines.Scan(); {
		if check, ok := strings.CutPrefix(lines.Text(), "[-]"); ok {
			failed = append(failed, check)
		}
	}
	return failed
}
