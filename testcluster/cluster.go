package testcluster

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/kubeskiff/skiff/rest"
)

const assetsVariable = "KUBEBUILDER_ASSETS"

// Options configures [Launch]. The zero value runs Kubernetes [Version].
type Options struct {
	// Assets is a folder that holds kube-apiserver and etcd. When empty it is
	// $KUBEBUILDER_ASSETS, or else the result of [Build]. With ControllerManager
	// it must also hold kube-controller-manager.
	Assets string

	// APIServerFlags follow the default flags, so they override those that take
	// one value and add to those that take a list.
	APIServerFlags []string

	// ControllerManager also runs kube-controller-manager: garbage is collected,
	// namespaces are emptied, workloads make pods and claims are bound. There is
	// still no scheduler and no kubelet, so a pod's status is the test's to write.
	ControllerManager bool

	// ControllerManagerFlags follow its default flags, as APIServerFlags do.
	ControllerManagerFlags []string

	// Progress receives the progress of a first build. Nil means standard error.
	Progress io.Writer
}

func (o Options) programs() []string {
	if o.ControllerManager {
		return []string{apiServerProgram, etcdProgram, controllerManagerProgram}
	}
	return []string{apiServerProgram, etcdProgram}
}

// Cluster is a running control plane. It is safe for concurrent use.
type Cluster struct {
	assets    string
	dir       string
	token     string // the administrator's
	authority *identity
	secrets   map[string][]byte // the files of credentials, by name
	freePort  func() (string, error)

	mu                sync.Mutex // serializes Restart and Close, and guards the processes
	lock              io.Closer  // on dir; nil once stopped
	etcd              *server
	apiServer         *server
	controllerManager *server // nil unless asked for
}

// Launch starts a control plane and returns when it is ready. The context covers
// only the start: the cluster runs until Close, or until this process ends.
func Launch(ctx context.Context, opts Options) (*Cluster, error) {
	c, err := launch(ctx, opts, freePort)
	if err != nil {
		return nil, fmt.Errorf("testcluster: %w", err)
	}
	return c, nil
}

func launch(ctx context.Context, opts Options, freePort func() (string, error)) (_ *Cluster, err error) {
	c := &Cluster{token: rand.Text(), freePort: freePort}
	if c.assets, err = findAssets(ctx, opts); err != nil {
		return nil, err
	}
	if err := c.issueCredentials(); err != nil {
		return nil, err
	}
	return c, c.open(ctx, opts)
}

// open starts the programs in a new folder, or leaves nothing. It starts no etcd
// if c has one already.
func (c *Cluster) open(ctx context.Context, opts Options) (err error) {
	if c.dir, c.lock, err = claimFolder(); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, c.Close())
		}
	}()
	if err := writeFiles(c.dir, c.secrets); err != nil {
		return err
	}
	if c.etcd == nil {
		c.etcd = c.newEtcd()
		if err := c.start(ctx, c.etcd); err != nil {
			return err
		}
	}
	c.apiServer = c.newAPIServer(slices.Clone(opts.APIServerFlags))
	if err := c.start(ctx, c.apiServer); err != nil {
		return err
	}
	if err := c.writeKubeconfig(); err != nil || !opts.ControllerManager {
		return err
	}
	c.controllerManager = c.newControllerManager(opts.ControllerManagerFlags)
	return c.start(ctx, c.controllerManager)
}

func findAssets(ctx context.Context, opts Options) (string, error) {
	dir := cmp.Or(opts.Assets, os.Getenv(assetsVariable))
	if dir == "" {
		return build(ctx, opts.Progress, opts.programs())
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if missing := missingFrom(dir, opts.programs()); len(missing) > 0 {
		return "", fmt.Errorf("Options.Assets or %s must name a folder with %s, but %s lacks %s; without either they are built",
			assetsVariable, enumerate(opts.programs()), dir, enumerate(missing))
	}
	return dir, nil
}

// AddAPIServer starts one more API server over c's etcd, as in a highly available
// cluster. It takes the same credentials as c, but not c's extra flags. The result
// stands for that server alone: Restart and Close leave c running. Close it before c.
func (c *Cluster) AddAPIServer(ctx context.Context, flags ...string) (*Cluster, error) {
	peer := &Cluster{
		assets: c.assets, token: c.token, authority: c.authority, secrets: c.secrets, freePort: c.freePort,
		etcd: &server{scheme: c.etcd.scheme, port: c.etcd.port}, // it has no process to stop
	}
	if err := peer.open(ctx, Options{APIServerFlags: flags}); err != nil {
		return nil, fmt.Errorf("testcluster: %w", err)
	}
	return peer, nil
}

// Config returns a new config with an administrator's bearer token.
func (c *Cluster) Config() *rest.Config {
	cfg := &rest.Config{Host: c.apiServer.url(), BearerToken: c.token}
	cfg.CAData = bytes.Clone(c.authority.certPEM)
	return cfg
}

// User returns a config with a new client certificate for the named user, as a
// member of groups. It has the rights that RBAC objects grant to those names.
func (c *Cluster) User(name string, groups ...string) (*rest.Config, error) {
	if name == "" {
		return nil, errors.New("testcluster: a user needs a name")
	}
	user, err := newUser(c.authority, name, groups)
	if err != nil {
		return nil, fmt.Errorf("testcluster: issue a certificate for %q: %w", name, err)
	}
	cfg := c.Config()
	cfg.BearerToken, cfg.CertData, cfg.KeyData = "", user.certPEM, user.keyPEM
	return cfg, nil
}

// Kubeconfig returns the path of an administrator's kubeconfig file, for kubectl
// and other programs. Close removes it.
func (c *Cluster) Kubeconfig() string { return c.path(kubeconfigFile) }

// EtcdURL returns etcd's client URL, which serves gRPC and the JSON gateway under
// /v3 without authentication.
func (c *Cluster) EtcdURL() string { return c.etcd.url() }

// Restart kills the API server, as a crash would, starts it again and returns
// when it is ready. Its address, its credentials and the data stay the same.
func (c *Cluster) Restart(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lock == nil {
		return errors.New("testcluster: cannot restart a cluster after Close")
	}
	c.apiServer.stop()
	if err := c.start(ctx, c.apiServer); err != nil {
		return fmt.Errorf("testcluster: %w", err)
	}
	return nil
}

// Close ends the programs and removes their data. Later calls do nothing.
func (c *Cluster) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lock == nil {
		return nil
	}
	c.controllerManager.stop()
	c.apiServer.stop()
	c.etcd.stop()
	err := errors.Join(c.lock.Close(), os.RemoveAll(c.dir))
	c.lock = nil
	return err
}

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *Cluster) issueCredentials() (err error) {
	if c.authority, err = newAuthority(); err != nil {
		return err
	}
	serving, err := newServer(c.authority)
	if err != nil {
		return err
	}
	signer, err := newAuthority() // only its key is used
	if err != nil {
		return err
	}
	c.secrets = map[string][]byte{
		tokensFile:     []byte(c.token + ",admin,admin,system:masters\n"),
		caFile:         c.authority.certPEM,
		servingFile:    serving.certPEM,
		servingKeyFile: serving.keyPEM,
		signingKeyFile: signer.keyPEM,
	}
	return nil
}

const kubeconfigFormat = `apiVersion: v1
kind: Config
current-context: testcluster
contexts:
- name: testcluster
  context: {cluster: testcluster, user: admin}
clusters:
- name: testcluster
  cluster:
    server: %q
    certificate-authority-data: %q
users:
- name: admin
  user:
    token: %q
`

func (c *Cluster) writeKubeconfig() error {
	ca := base64.StdEncoding.EncodeToString(c.authority.certPEM)
	return os.WriteFile(c.Kubeconfig(), fmt.Appendf(nil, kubeconfigFormat, c.apiServer.url(), ca, c.token), 0o600)
}
