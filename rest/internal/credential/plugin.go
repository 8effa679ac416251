package credential

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/term"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/kubeskiff/skiff/internal/codec/textfile"
)

const (
	pluginV1      = "client.authentication.k8s.io/v1"
	pluginV1beta1 = "client.authentication.k8s.io/v1beta1"

	// pluginTimeout leaves a person the time to log in with a browser.
	pluginTimeout = 5 * time.Minute
	// pipeGrace ends the wait for output when the plugin has exited and
	// something that it started, such as that browser, holds the pipe open.
	pipeGrace      = time.Second
	maxPluginBytes = 1 << 20
)

// Plugin is a program that prints an ExecCredential.
type Plugin struct {
	Command         string
	Args            []string
	Env             []string // as NAME=value
	APIVersion      string
	InstallHint     string
	InteractiveMode string
	// StdinUnavailable says that the program needs its standard input, and why.
	StdinUnavailable        bool
	StdinUnavailableMessage string
	// Cluster is nil unless the plugin asks for it.
	Cluster *Cluster
	// CA is read at each run, for Cluster.
	CA Material
}

// Cluster is what a plugin is told about the server.
type Cluster struct {
	Server             string          `json:"server"`
	TLSServerName      string          `json:"tls-server-name,omitempty"`
	Insecure           bool            `json:"insecure-skip-tls-verify,omitempty"`
	CAData             []byte          `json:"certificate-authority-data,omitempty"`
	ProxyURL           string          `json:"proxy-url,omitempty"`
	DisableCompression bool            `json:"disable-compression,omitempty"`
	Config             json.RawMessage `json:"config,omitempty"`
}

// execCredential goes to the plugin with a spec and comes back with a status.
type execCredential struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Spec       struct {
		Cluster     *Cluster `json:"cluster,omitempty"`
		Interactive bool     `json:"interactive"`
	} `json:"spec"`
	Status grant `json:"status,omitzero"`
}

// grant is what a login yields. Its JSON is the status of an ExecCredential.
type grant struct {
	Expires metav1.Time `json:"expirationTimestamp"`
	Token   string      `json:"token"`
	Cert    string      `json:"clientCertificateData"`
	Key     string      `json:"clientKeyData"`
}

func (p *Plugin) String() string { return fmt.Sprintf("credential plugin %q", p.Command) }

func (p *Plugin) check() error {
	switch {
	case p.Command == "":
		return errors.New("the credential plugin has no command")
	case p.APIVersion != pluginV1 && p.APIVersion != pluginV1beta1:
		return fmt.Errorf("credential plugin %q has apiVersion %q; use %s or %s", p.Command, p.APIVersion, pluginV1, pluginV1beta1)
	case !slices.Contains([]string{"", "Never", "IfAvailable", "Always"}, p.InteractiveMode):
		return fmt.Errorf("credential plugin %q has interactiveMode %q; use Never, IfAvailable or Always", p.Command, p.InteractiveMode)
	}
	return nil
}

func (p *Plugin) run(ctx context.Context) (grant, error) {
	interactive := p.InteractiveMode != "Never" && !p.StdinUnavailable && term.IsTerminal(int(os.Stdin.Fd()))
	if p.InteractiveMode == "Always" && !interactive {
		reason := "not a terminal"
		if p.StdinUnavailable {
			reason = strings.TrimSuffix("unavailable: "+p.StdinUnavailableMessage, ": ")
		}
		return grant{}, fmt.Errorf("its interactiveMode is Always, but standard input is %s", reason)
	}
	info, err := p.info(interactive)
	if err != nil {
		return grant{}, err
	}

	ctx, cancel := context.WithTimeoutCause(ctx, pluginTimeout, fmt.Errorf("no answer within %v", pluginTimeout))
	defer cancel()
	var out limitedBuffer
	cmd := exec.CommandContext(ctx, p.Command, p.Args...)
	cmd.Env = slices.Concat(os.Environ(), p.Env, []string{"KUBERNETES_EXEC_INFO=" + string(info)})
	// Prompts and complaints go to the person, and so stay out of errors and logs.
	cmd.Stdout, cmd.Stderr = &out, os.Stderr
	if interactive {
		cmd.Stdin = os.Stdin
	}
	cmd.WaitDelay = pipeGrace
	cancelWithChildren(cmd)

	switch err := cmd.Run(); {
	case out.err != nil:
		return grant{}, out.err
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return p.parse(out.data)
	case ctx.Err() != nil:
		return grant{}, context.Cause(ctx)
	case p.InstallHint != "" && (errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist)):
		return grant{}, fmt.Errorf("%w\n%s", err, printable(p.InstallHint))
	case cmd.ProcessState != nil:
		return grant{}, fmt.Errorf("%w; see what it printed to standard error", err)
	default:
		return grant{}, err
	}
}

func (p *Plugin) info(interactive bool) (info []byte, err error) {
	request := execCredential{APIVersion: p.APIVersion, Kind: "ExecCredential"}
	request.Spec.Interactive = interactive
	if p.Cluster != nil {
		cluster := *p.Cluster
		cluster.CAData, err = p.CA.read()
		if err != nil {
			return nil, err
		}
		request.Spec.Cluster = &cluster
	}
	return json.Marshal(request)
}

// parse never quotes the output, which is a credential.
func (p *Plugin) parse(out []byte) (grant, error) {
	if len(out) == 0 {
		return grant{}, errors.New("it printed nothing to standard output")
	}
	var reply execCredential
	text, err := textfile.Decode(out)
	if err == nil && !json.Valid(text) { // the YAML parser lacks some of JSON's escapes
		text, err = yaml.YAMLToJSON(text)
	}
	if err == nil {
		err = kubejson.UnmarshalCaseSensitivePreserveInts(text, &reply)
	}
	if err != nil || reply.Kind != "ExecCredential" && reply.Kind != "" {
		return grant{}, errors.New("its output is not a valid ExecCredential")
	}
	if reply.APIVersion != p.APIVersion {
		return grant{}, fmt.Errorf("it answered in version %q, but is configured for %q", reply.APIVersion, p.APIVersion)
	}
	return reply.Status, nil
}

// apply puts the grant in set, and keeps a certificate that came from elsewhere.
func (s grant) apply(set *Set, ownCertificate bool) error {
	switch {
	case (s.Cert == "") != (s.Key == ""):
		return errors.New("it returned only one of certificate and key")
	case s.Cert != "":
		if err := set.setCertificate(Material{Data: []byte(s.Cert)}, Material{Data: []byte(s.Key)}); err != nil {
			return err
		}
	case s.Token == "":
		return errors.New("it returned neither a token nor a certificate")
	case !ownCertificate:
		set.dropCertificate()
	}
	set.Authorization = nil
	if s.Token == "" {
		return nil
	}
	return set.setToken(Material{Data: []byte(s.Token)})
}

// printable keeps a kubeconfig's text from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}

type limitedBuffer struct {
	data []byte
	err  error
}

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > maxPluginBytes {
		b.err = fmt.Errorf("it printed more than %d MiB", maxPluginBytes>>20)
		return 0, b.err
	}
	b.data = append(b.data, p...)
	return len(p), nil
}
