package discovery

import (
	"context"
	"html"
	"io"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/version"
)

// ServerVersion returns the server's release and build.
func (c *Client) ServerVersion(ctx context.Context) (*version.Info, error) {
	info, err := get[version.Info](ctx, c, "/version")
	if err == nil && info.GitVersion == "" && info.Major == "" {
		return nil, lacks("/version", "version")
	}
	return info, err
}

// fileLink matches one entry in a listing by [net/http.FileServer].
var fileLink = regexp.MustCompile(`<a href="[^"]*">([^<]*)</a>`)

// LogFiles names the entries of a folder under /var/log on the server's
// machine, or of /var/log itself if folder is "". A folder's name ends in "/".
// Recent servers answer NotFound unless run with --enable-logs-handler.
func (c *Client) LogFiles(ctx context.Context, folder string) ([]string, error) {
	path, err := below("/logs", strings.FieldsFunc(folder, func(r rune) bool { return r == '/' })...)
	if err != nil {
		return nil, err
	}
	listing, err := c.read(ctx, path+"/", "*/*")
	var names []string
	for _, link := range fileLink.FindAllSubmatch(listing, -1) {
		names = append(names, html.UnescapeString(string(link[1])))
	}
	return names, err
}

// LogFile opens a file that [Client.LogFiles] names, such as "apt/history.log".
// The caller closes it.
func (c *Client) LogFile(ctx context.Context, file string) (io.ReadCloser, error) {
	path, err := below("/logs", strings.Split(file, "/")...)
	if err != nil {
		return nil, err
	}
	r := request(path, "*/*")
	r.Stream = true
	resp, err := c.rest.Do(ctx, r)
	if err != nil {
		return nil, explainGet(path, err)
	}
	return resp.Body, nil
}
