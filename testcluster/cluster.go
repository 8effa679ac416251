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
	// $KUBEBUILDER_ASSETS, or else the result of [Build].
	Assets string

	// APIServerFlags follow the default flags, so they override those that take
	// one value and add to those that take a list.
	APIServerFlags []string

	// Progress receives the progress of a first build. Nil means standard error.
	Progress io.Writer
}

// Cluster is a running control plane. It is safe for concurrent use.
type Cluster struct {
	assets    string
	dir       string
	token     string // the administrator's
	authority *identity
	freePort  func() (string, error)

	mu        sync.Mutex // serializes Restart and Close, and guards the processes
	lock      io.Closer  // on dir; nil once stopped
	etcd      *server
	apiServer *server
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
	if c.dir, c.lock, err = claimFolder(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, c.Close())
		}
	}()
	if err := c.writeCredentials(); err != nil {
		return nil, err
	}
	c.etcd, c.apiServer = c.newEtcd(), c.newAPIServer(slices.Clone(opts.APIServerFlags))
	for _, s := range []*server{c.etcd, c.apiServer} {
		if err := c.start(ctx, s); err != nil {
			return nil, err
		}
	}
	return c, c.writeKubeconfig()
}

func findAssets(ctx context.Context, opts Options) (string, error) {
	dir := cmp.Or(opts.Assets, os.Getenv(assetsVariable))
	if dir == "" {
		return Build(ctx, opts.Progress)
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = checkAssets(dir)
	}
	if err != nil {
		return "", fmt.Errorf("Options.Assets or %s must name a folder with kube-apiserver and etcd: %w", assetsVariable, err)
	}
	return dir, nil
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

// Close ends both programs and removes their data. Later calls do nothing.
func (c *Cluster) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lock == nil {
		return nil
	}
	c.apiServer.stop()
	c.etcd.stop()
	err := errors.Join(c.lock.Close(), os.RemoveAll(c.dir))
	c.lock = nil
	return err
}

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *Cluster) writeCredentials() (err error) {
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
	return writeFiles(c.dir, map[string][]byte{
		tokensFile:     []byte(c.token + ",admin,admin,system:masters\n"),
		caFile:         c.authority.certPEM,
		servingFile:    serving.certPEM,
		servingKeyFile: serving.keyPEM,
		signingKeyFile: signer.keyPEM,
	})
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
