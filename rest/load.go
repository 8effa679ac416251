package rest

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/kubeskiff/skiff/rest/internal/kubeconfig"
)

// ErrNoConfig means that neither a kubeconfig nor the environment names a cluster.
var ErrNoConfig = errors.New("no cluster is configured")

// LoadOptions stand for kubectl's flags. The zero value is its default.
type LoadOptions struct {
	// Path is the one file to read, instead of KUBECONFIG or ~/.kube/config.
	Path string
	// Context is the context to use, instead of the current one.
	Context string
	// Namespace replaces the context's namespace in [Config.Namespace].
	Namespace string
}

// AddFlags binds the options to --kubeconfig, --context and --namespace.
func (o *LoadOptions) AddFlags(flags *flag.FlagSet) {
	flags.StringVar(&o.Path, "kubeconfig", o.Path, "the kubeconfig `file` to use, instead of $KUBECONFIG or ~/.kube/config")
	flags.StringVar(&o.Context, "context", o.Context, "the `name` of the kubeconfig context to use")
	flags.StringVar(&o.Namespace, "namespace", o.Namespace, "the `name` of the namespace to work in")
}

// LoadConfig finds a cluster as kubectl does: in the file at Path, or else in
// the files that KUBECONFIG lists, or else in ~/.kube/config. If the options
// name no file or context and the files select none, a program that runs in a
// pod gets [InClusterConfig].
func LoadConfig(options LoadOptions) (*Config, error) {
	return serviceAccount(serviceAccountDir).load(options)
}

// InClusterConfig returns the settings of the pod that the program runs in.
// Elsewhere it returns [ErrNoConfig].
func InClusterConfig() (*Config, error) {
	return serviceAccount(serviceAccountDir).config()
}

const serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

// serviceAccount is the folder in which a pod finds its credentials.
type serviceAccount string

func (pod serviceAccount) load(options LoadOptions) (*Config, error) {
	k, err := LoadKubeconfig(options.Path)
	if err != nil {
		return nil, err
	}
	inCluster, notInCluster := pod.config()
	config, err := k.resolve(options.Context)
	if errors.Is(err, ErrNoConfig) && options.Path == "" {
		switch {
		case notInCluster == nil:
			config, err = inCluster, nil
		case !errors.Is(notInCluster, ErrNoConfig):
			err = notInCluster
		case len(k.merged.Files) == 0:
			err = fmt.Errorf("%w: found no kubeconfig at %q and this is not a pod; set KUBECONFIG", ErrNoConfig, kubeconfig.DefaultFiles())
		}
	}
	if err != nil {
		return nil, err
	}
	// As in kubectl, a pod's namespace also fills in for a context that has none.
	fallback := "default"
	if notInCluster == nil {
		fallback = inCluster.Namespace
	}
	config.Namespace = cmp.Or(options.Namespace, config.Namespace, fallback)
	return config, nil
}

func (pod serviceAccount) config() (*Config, error) {
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" || port == "" {
		return nil, fmt.Errorf("%w: KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not both set, so this is not a pod", ErrNoConfig)
	}
	config := &Config{
		Host:            "https://" + net.JoinHostPort(strings.Trim(host, "[]"), port),
		BearerTokenFile: filepath.Join(string(pod), "token"),
	}
	if _, err := os.Stat(config.BearerTokenFile); err != nil {
		return nil, fmt.Errorf("the pod has no service account token; is automountServiceAccountToken false? %w", err)
	}
	// The other two files are optional.
	ca := filepath.Join(string(pod), "ca.crt")
	if _, err := os.Stat(ca); err == nil {
		config.CAFile = ca
	}
	namespace, _ := os.ReadFile(filepath.Join(string(pod), "namespace"))
	config.Namespace = cmp.Or(os.Getenv("POD_NAMESPACE"), strings.TrimSpace(string(namespace)), "default")
	return config, nil
}
