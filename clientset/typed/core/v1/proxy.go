package v1

import (
	"net/http"

	"github.com/kubeskiff/skiff/internal/stream/podstream"
	"github.com/kubeskiff/skiff/internal/verbs"
)

// Proxy returns a transport that sends HTTP requests to a pod through the API
// server. The name may carry a port and a scheme: "web-0", "web-0:8080" or
// "https:web-0:8443".
//
// A request's host is ignored; its method, path, query, headers and body go
// through. The API server keeps the Authorization and Impersonate-* headers for
// itself, so the pod never sees the client's, and a request that has its own is
// refused. So is a path with ".." in it.
func (c PodClient) Proxy(name string) http.RoundTripper {
	return proxy(endpointOf(c.Collection()), name)
}

// Proxy is like [PodClient.Proxy], for one of a service's ready endpoints. The
// port may be a name, as in "web:metrics".
func (c ServiceClient) Proxy(name string) http.RoundTripper {
	return proxy(endpointOf(c.Collection()), name)
}

// Proxy is like [PodClient.Proxy], for a node. Without a port it reaches the kubelet.
func (c NodeClient) Proxy(name string) http.RoundTripper {
	return proxy(endpointOf(c.Collection()), name)
}

func proxy(e *verbs.Endpoint, name string) http.RoundTripper {
	return &podstream.Proxy{
		Client:  e.Client,
		Path:    func() (string, error) { return e.Sub("proxy").ObjectPath(name) },
		Explain: func(err error) error { return e.Explain("proxy to", name, err) },
	}
}
