package rest

import (
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"
)

// The encodings that [ContentConfig] can name.
const (
	ContentTypeJSON     = "application/json"
	ContentTypeYAML     = "application/yaml"
	ContentTypeProtobuf = "application/vnd.kubernetes.protobuf"
)

// Config says how to reach a server and who to be there. Only Host is
// required. Printing, logging or marshalling a Config hides its credentials.
type Config struct {
	// Host is the server's URL, which may have a path prefix. A bare host:port
	// means HTTPS, unless there is no credential, no TLS setting, and no transport
	// of the caller's, which might add either.
	Host string
	// Namespace is the default namespace of the kubeconfig or pod. It is for
	// the caller to pass on: clients do not apply it by themselves.
	Namespace string

	// BearerToken authenticates each request.
	BearerToken string
	// BearerTokenFile holds a token that may be replaced while the client
	// runs. It takes precedence over BearerToken.
	BearerTokenFile string
	// Username and Password are for basic authentication.
	Username, Password string
	// ExecProvider is a credential plugin. As in kubectl, it is not run if
	// there is a token, a username or a client certificate.
	ExecProvider *ExecConfig
	// AuthProvider is a kubeconfig's auth-provider. It is not used if there is
	// a token or a username.
	AuthProvider *AuthProviderConfig
	// AuthConfigPersister, if set, saves the tokens that AuthProvider refreshes.
	// The one from a kubeconfig file writes them there, as kubectl does.
	AuthConfigPersister AuthProviderConfigPersister
	// Impersonate makes each request act as another user.
	Impersonate ImpersonationConfig

	TLSClientConfig
	ContentConfig

	// UserAgent defaults to the program's name, from which the server also
	// takes the default field manager.
	UserAgent string
	// DisableCompression stops the client from asking for gzip.
	DisableCompression bool
	// StreamProtocol fixes the protocol of exec, attach and port-forward.
	StreamProtocol StreamProtocol

	// Timeout limits a whole call, with its retries and the reading of its
	// reply, but only the opening of a stream. With zero, a call takes as long
	// as it needs, unless the server is silent for 90 seconds. A negative
	// value removes that limit too.
	Timeout time.Duration
	// MaxRetries limits how often a call is repeated when that is safe.
	// Zero means 10, and a negative value means never.
	MaxRetries int
	// MaxObjectBytes limits one reply, list item or watch event, after
	// decompression. Zero means 32 MiB.
	MaxObjectBytes int
	// QPS, if positive, limits requests per second; streams do not count.
	// By default there is no limit, and the server slows the client with 429.
	QPS float32
	// Burst is how many requests may run ahead of QPS. Zero means 10.
	Burst int

	// Proxy chooses an HTTP, HTTPS or SOCKS5 proxy. The default follows
	// HTTPS_PROXY, HTTP_PROXY and NO_PROXY.
	Proxy func(*http.Request) (*url.URL, error)
	// Dial opens connections to the server or the proxy.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Transport replaces the client's own connections, so it excludes Proxy,
	// Dial and TLSClientConfig. Tokens and impersonation are still added.
	Transport http.RoundTripper
	// HTTPClient is like Transport, for a whole client. Its Timeout is the
	// default for this Config's, and its redirect policy is not used.
	HTTPClient *http.Client
	// WrapTransport is called once, to add a layer such as tracing. The layer
	// sees every attempt, with its credentials.
	WrapTransport func(http.RoundTripper) http.RoundTripper

	// Logger gets warnings and, at debug level, a line for each attempt.
	// Nil means [slog.Default].
	Logger *slog.Logger
	// WarningHandler gets every warning that the server sends. By default,
	// each distinct warning is logged once. It may be called concurrently.
	WarningHandler func(ctx context.Context, text string)
	// Observe is told of every attempt, for metrics. It may be called concurrently.
	Observe func(ctx context.Context, attempt Attempt)
}

// TLSClientConfig says which servers to trust and which certificate to show.
// Data takes precedence over a file. Files may be replaced while the client runs.
type TLSClientConfig struct {
	// Insecure turns off the check of the server's certificate.
	Insecure bool
	// ServerName is the name to expect in that certificate, if not Host's.
	ServerName string
	// CAFile and CAData hold the authorities to trust, in PEM.
	// The default is the system's.
	CAFile string
	CAData []byte
	// CertFile, KeyFile, CertData and KeyData hold the client's certificate
	// and its key, in PEM.
	CertFile, KeyFile string
	CertData, KeyData []byte
	// NextProtos turns HTTP/2 off if it is set and lacks "h2".
	NextProtos []string
}

func (c TLSClientConfig) hasCA() bool { return c.CAFile != "" || len(c.CAData) > 0 }

func (c TLSClientConfig) allowsHTTP2() bool {
	return len(c.NextProtos) == 0 || slices.Contains(c.NextProtos, "h2")
}

func (c TLSClientConfig) inUse() bool {
	return c.Insecure || c.ServerName != "" || c.hasCA() || c.CertFile != "" || len(c.CertData) > 0
}

// ContentConfig chooses the encoding on the wire.
type ContentConfig struct {
	// ContentType is one of the ContentType constants. Empty means protobuf
	// where the type allows it, and JSON elsewhere.
	ContentType string
}

// ImpersonationConfig names the user to act as. The other fields need UserName.
type ImpersonationConfig struct {
	UserName string
	UID      string
	Groups   []string
	Extra    map[string][]string
}

// ExecConfig describes a credential plugin: a program that prints an
// ExecCredential. It inherits the environment and standard error.
type ExecConfig struct {
	// Command is a path, or a name to look up on PATH.
	Command string
	Args    []string
	// Env is added to the environment.
	Env []ExecEnvVar
	// APIVersion is "client.authentication.k8s.io/v1" or its v1beta1.
	APIVersion string
	// InstallHint is shown when Command is missing.
	InstallHint string
	// InteractiveMode says whether the plugin gets the terminal as its input:
	// "Never", "IfAvailable" (the default) or "Always".
	InteractiveMode string
	// StdinUnavailable keeps standard input from the plugin, because the program
	// reads it. StdinUnavailableMessage explains that if the plugin insists.
	StdinUnavailable        bool
	StdinUnavailableMessage string
	// ProvideClusterInfo tells the plugin the server's address, its TLS
	// settings and Config, in KUBERNETES_EXEC_INFO.
	ProvideClusterInfo bool
	// Config holds the plugin's settings for this cluster.
	Config json.RawMessage
}

// ExecEnvVar is an environment variable for a credential plugin.
type ExecEnvVar struct{ Name, Value string }

// AuthProviderConfig is an auth-provider of a kubeconfig. The only one that
// Kubernetes still has is "oidc", whose ID token is refreshed as it expires.
type AuthProviderConfig struct {
	Name string
	// Config has kubectl's keys, such as "id-token" and "refresh-token".
	Config map[string]string
}

// AuthProviderConfigPersister saves the Config of an [AuthProviderConfig].
type AuthProviderConfigPersister interface {
	Persist(config map[string]string) error
}
