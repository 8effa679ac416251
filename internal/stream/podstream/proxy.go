package podstream

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/kubeskiff/skiff/rest"
)

// Proxy is an http.RoundTripper that sends every request, whatever its host,
// through the proxy subresource of one object.
type Proxy struct {
	Client *rest.Client
	// Path returns the subresource's escaped path.
	Path func() (string, error)
	// Explain puts what was tried in front of an error.
	Explain func(error) error
}

// RoundTrip implements http.RoundTripper.
func (p *Proxy) RoundTrip(req *http.Request) (*http.Response, error) {
	path, err := p.Path()
	if err == nil {
		err = checkProxied(req)
	}
	if err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, p.Explain(err)
	}

	inner := req.URL.EscapedPath()
	if inner != "" && !strings.HasPrefix(inner, "/") {
		inner = "/" + inner
	}
	outer := req.WithContext(req.Context())
	outer.URL, outer.Host = p.Client.URL(path+inner, nil), ""
	outer.URL.RawQuery = req.URL.RawQuery
	resp, err := p.Client.RoundTrip(outer)
	if err != nil {
		return nil, p.Explain(err)
	}
	resp.Request = req // the one that was sent has the client's credentials in it
	restoreLocation(resp.Header, path, outer.URL.Host)
	return resp, nil
}

// checkProxied refuses a request that would speak to the API server, or to some
// other host, instead of the object behind the proxy.
func checkProxied(req *http.Request) error {
	for segment := range strings.SplitSeq(req.URL.Path, "/") {
		if segment == ".." {
			return fmt.Errorf(`the path %q has ".." in it, which could lead out of the proxy`, req.URL.Path)
		}
	}
	for name := range req.Header {
		name = http.CanonicalHeaderKey(name)
		if name == "Authorization" || strings.HasPrefix(name, "Impersonate-") {
			return fmt.Errorf("the API server would take the header %s for itself; to send it, use a pod's Dial", name)
		}
	}
	if from := req.Response; from != nil && from.Request != nil && from.Request.URL.Host != req.URL.Host {
		return errors.New("a redirect leads to another host, which the proxy cannot reach")
	}
	return nil
}

// restoreLocation undoes the API server's rewriting of a redirect, so that the
// next request does not get the proxy's path twice.
func restoreLocation(header http.Header, proxyPath, server string) {
	location, err := url.Parse(header.Get("Location"))
	if err != nil || location.Host != "" && location.Host != server {
		return
	}
	_, inner, found := strings.Cut(location.EscapedPath(), proxyPath)
	if !found || inner != "" && inner[0] != '/' {
		return
	}
	// More than one leading slash would make the path a host.
	inner = "/" + strings.TrimLeft(inner, "/")
	header.Set("Location", inner+(&url.URL{RawQuery: location.RawQuery, Fragment: location.Fragment}).String())
}
