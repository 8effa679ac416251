package rest

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const redacted = "[redacted]"

// summary holds the fields of a value that are set and safe to show.
// A field shows only if it is added here, so a new one cannot leak.
type summary map[string]any

func show[T comparable](s summary, name string, value T) {
	var zero T
	if value != zero {
		s[name] = value
	}
}

func (s summary) hide(name string, length int) {
	if length > 0 {
		s[name] = redacted
	}
}

func (s summary) LogValue() slog.Value {
	var attrs []slog.Attr
	for _, name := range slices.Sorted(maps.Keys(s)) {
		attrs = append(attrs, slog.Any(name, s[name]))
	}
	return slog.GroupValue(attrs...)
}

func (s summary) String() string { return s.LogValue().String() }

func (c Config) summary() summary {
	s := c.TLSClientConfig.summary()
	show(s, "Host", redactURL(c.Host))
	show(s, "Namespace", c.Namespace)
	s.hide("BearerToken", len(c.BearerToken))
	show(s, "BearerTokenFile", c.BearerTokenFile)
	show(s, "Username", c.Username)
	s.hide("Password", len(c.Password))
	if c.ExecProvider != nil {
		s["ExecProvider"] = c.ExecProvider.summary()
	}
	if c.AuthProvider != nil {
		s["AuthProvider"] = c.AuthProvider.summary()
	}
	if c.Impersonate.UserName != "" {
		s["Impersonate"] = c.Impersonate
	}
	show(s, "ContentType", c.ContentType)
	show(s, "UserAgent", c.UserAgent)
	show(s, "DisableCompression", c.DisableCompression)
	show(s, "Timeout", c.Timeout)
	show(s, "MaxRetries", c.MaxRetries)
	show(s, "MaxObjectBytes", c.MaxObjectBytes)
	show(s, "QPS", c.QPS)
	show(s, "Burst", c.Burst)
	show(s, "Proxy", c.Proxy != nil)
	show(s, "Transport", c.hasTransport())
	return s
}

func (c TLSClientConfig) summary() summary {
	s := summary{}
	show(s, "Insecure", c.Insecure)
	show(s, "ServerName", c.ServerName)
	show(s, "CAFile", c.CAFile)
	show(s, "CertFile", c.CertFile)
	show(s, "KeyFile", c.KeyFile)
	show(s, "NextProtos", strings.Join(c.NextProtos, ","))
	s.hide("CAData", len(c.CAData))
	s.hide("CertData", len(c.CertData))
	s.hide("KeyData", len(c.KeyData))
	return s
}

// Arguments and variables are hidden since they often carry a client secret.
func (c ExecConfig) summary() summary {
	s := summary{}
	show(s, "Command", c.Command)
	show(s, "APIVersion", c.APIVersion)
	show(s, "InteractiveMode", c.InteractiveMode)
	show(s, "ProvideClusterInfo", c.ProvideClusterInfo)
	s.hide("Args", len(c.Args))
	s.hide("Env", len(c.Env))
	s.hide("Config", len(c.Config))
	return s
}

func (c AuthProviderConfig) summary() summary {
	s := summary{"Name": c.Name}
	s.hide("Config", len(c.Config))
	return s
}

// String describes c without its credentials.
func (c Config) String() string { return "rest.Config" + c.summary().String() }

// Format prints c without its credentials, whatever the verb.
func (c Config) Format(f fmt.State, _ rune) { fmt.Fprint(f, c.String()) }

// LogValue describes c without its credentials.
func (c Config) LogValue() slog.Value { return c.summary().LogValue() }

// MarshalJSON describes c without its credentials. It cannot be read back.
func (c Config) MarshalJSON() ([]byte, error) { return json.Marshal(c.summary()) }

// Format prints c without its key, whatever the verb.
func (c TLSClientConfig) Format(f fmt.State, _ rune) { fmt.Fprint(f, c.summary()) }

// MarshalJSON describes c without its key.
func (c TLSClientConfig) MarshalJSON() ([]byte, error) { return json.Marshal(c.summary()) }

// Format prints c without its arguments and variables, whatever the verb.
func (c ExecConfig) Format(f fmt.State, _ rune) { fmt.Fprint(f, c.summary()) }

// MarshalJSON describes c without its arguments and variables.
func (c ExecConfig) MarshalJSON() ([]byte, error) { return json.Marshal(c.summary()) }

// Format prints c without its tokens, whatever the verb.
func (c AuthProviderConfig) Format(f fmt.State, _ rune) { fmt.Fprint(f, c.summary()) }

// MarshalJSON describes c without its tokens.
func (c AuthProviderConfig) MarshalJSON() ([]byte, error) { return json.Marshal(c.summary()) }

// Format prints the client's server and nothing else, whatever the verb.
func (c *Client) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "rest.Client[%s]", &c.base) }

// Format prints the names of the files and nothing else, whatever the verb.
func (k Kubeconfig) Format(f fmt.State, _ rune) { fmt.Fprint(f, "rest.Kubeconfig", k.merged.Files) }

var urlSecrets = regexp.MustCompile(`^(\w+://)?(?:.*@)?([^?#]*).*`)

// redactURL drops the user and query of an address, even a malformed one.
func redactURL(address string) string {
	parts := urlSecrets.FindStringSubmatch(address)
	return parts[1] + parts[2]
}

// quotedInput matches where the server quotes an object that it cannot decode
// or merge: after a patch, after an apply, and in the JSON errors of old servers.
var quotedInput = regexp.MustCompile(`(?s)(patch: Invalid value: )"(?:[^"\\]|\\.)*"|(, got &).*|(error found in #\d+ byte of ).*`)

// carriesSecrets reports whether the bodies that go to a path are confidential.
func carriesSecrets(path string) bool {
	return strings.Contains(path+"/", "/secrets/") || strings.HasSuffix(path, "/tokenreviews")
}

// scrubStatus removes from a refusal what it repeats of a confidential request.
func scrubStatus(status *metav1.Status) {
	status.Message = quotedInput.ReplaceAllString(status.Message, "$1$2$3"+redacted)
	if status.Details == nil {
		return
	}
	for i, cause := range status.Details.Causes {
		if cause.Field == "patch" {
			status.Details.Causes[i].Message = redacted
		}
	}
}

// scrubToken removes the credential of an Authorization header from a text
// that may echo it. A very short one would match ordinary words.
func scrubToken(text, authorization string) string {
	if _, token, _ := strings.Cut(authorization, " "); len(token) >= 8 {
		return strings.ReplaceAll(text, token, redacted)
	}
	return text
}
