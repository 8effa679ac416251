package rest

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"
)

// The encodings that [ContentConfig] can name.
const (
	ContentTypeJSON     = "application/json"
	ContentTypeYAML     = "application/yaml"
	ContentTypeProtobuf = "application/vnd.kubernetes.protobuf"
)

// Config says how to reach a server and who to be there.
type Config struct {
	// Host is the server's URL, which may have a path prefix.
	Host string
	// Namespace is the default namespace of the kubeconfig or pod.
	Namespace string

	BearerToken, BearerTokenFile string
	Username, Password           string
	UserAgent                    string
	TLSClientConfig
	ContentConfig

	Timeout            time.Duration
	MaxRetries         int
	MaxObjectBytes     int
	DisableCompression bool
	Proxy              func(*http.Request) (*url.URL, error)
	Dial               func(ctx context.Context, network, address string) (net.Conn, error)
	Transport          http.RoundTripper
	WrapTransport      func(http.RoundTripper) http.RoundTripper
	Logger             *slog.Logger
}

// TLSClientConfig says which servers to trust and which certificate to show.
type TLSClientConfig struct {
	Insecure                  bool
	ServerName                string
	CertFile, KeyFile, CAFile string
	CertData, KeyData, CAData []byte
	NextProtos                []string
}

// ContentConfig chooses the encoding on the wire.
type ContentConfig struct {
	// ContentType is empty for protobuf where the type allows it.
	ContentType string
}
