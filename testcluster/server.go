package testcluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubeskiff/skiff/internal/transport/backoff"
	"github.com/kubeskiff/skiff/testcluster/internal/process"
)

const (
	apiServerProgram         = "kube-apiserver"
	controllerManagerProgram = "kube-controller-manager"
	etcdProgram              = "etcd"
	loopback                 = "127.0.0.1"

	// A start takes seconds; the limit leaves room for a crowded machine.
	startTimeout = 4 * time.Minute
	portAttempts = 10
)

var errPortTaken = errors.New("its port is taken")

// A server is one of the programs of a cluster.
type server struct {
	program string
	scheme  string
	flags   func(port string) []string
	ready   func(ctx context.Context, url string) error

	port    string // kept across restarts
	process *process.Process
}

func (s *server) url() string { return s.scheme + "://" + net.JoinHostPort(loopback, s.port) }

func (c *Cluster) newEtcd() *server {
	name := filepath.Base(c.dir)
	return &server{
		program: etcdProgram,
		scheme:  "http",
		flags: func(port string) []string {
			url := "http://" + net.JoinHostPort(loopback, port)
			return []string{
				"--name=" + name,
				"--data-dir=" + c.path("etcd"),
				"--listen-client-urls=" + url,
				"--advertise-client-urls=" + url,
				"--listen-peer-urls=http://" + net.JoinHostPort(loopback, "0"),
				"--unsafe-no-fsync",
			}
		},
		// The name tells this etcd from another cluster's that won the port.
		ready: func(ctx context.Context, url string) error {
			members, err := c.probe(ctx, http.MethodPost, url+"/v3/cluster/member/list", "")
			if err == nil && !strings.Contains(members, strconv.Quote(name)) {
				return errPortTaken
			}
			return err
		},
	}
}

func (c *Cluster) newAPIServer(extraFlags []string) *server {
	return &server{
		program: apiServerProgram,
		scheme:  "https",
		flags: func(port string) []string {
			return append([]string{
				"--etcd-servers=" + c.EtcdURL(),
				"--bind-address=" + loopback,
				"--advertise-address=" + loopback,
				"--secure-port=" + port,
				"--cert-dir=" + c.dir,
				"--tls-cert-file=" + c.path(servingFile),
				"--tls-private-key-file=" + c.path(servingKeyFile),
				"--client-ca-file=" + c.path(caFile),
				"--token-auth-file=" + c.path(tokensFile),
				"--authorization-mode=RBAC",
				"--service-account-key-file=" + c.path(signingKeyFile),
				"--service-account-signing-key-file=" + c.path(signingKeyFile),
				"--service-account-issuer=https://kubernetes.default.svc",
				"--service-cluster-ip-range=10.0.0.0/16",
				"--runtime-config=api/all=true",
				"--allow-privileged",
				// Endpoints cannot hold a loopback address.
				"--endpoint-reconciler-type=none",
				// It refuses pods until a controller has made their account.
				"--disable-admission-plugins=ServiceAccount",
			}, extraFlags...)
		},
		ready: func(ctx context.Context, url string) error {
			// The default namespace can appear after the server calls itself ready.
			for _, path := range []string{"/readyz", "/api/v1/namespaces/default"} {
				if _, err := c.probe(ctx, http.MethodGet, url+path, c.token); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

func (c *Cluster) newControllerManager(extraFlags []string) *server {
	return &server{
		program: controllerManagerProgram,
		scheme:  "https",
		flags: func(port string) []string {
			return append([]string{
				"--kubeconfig=" + c.Kubeconfig(),
				"--bind-address=" + loopback,
				"--secure-port=" + port,
				"--tls-cert-file=" + c.path(servingFile),
				"--tls-private-key-file=" + c.path(servingKeyFile),
				"--root-ca-file=" + c.path(caFile),
				"--service-account-private-key-file=" + c.path(signingKeyFile),
				"--flex-volume-plugin-dir=" + c.path("volume-plugins"),
				"--leader-elect=false",
				"--kube-api-qps=500",
				"--kube-api-burst=500",
				// No kubelet sends heartbeats, so it would evict the pods of every node.
				"--controllers=*,-nodelifecycle",
			}, extraFlags...)
		},
		ready: func(ctx context.Context, url string) error {
			if _, err := c.probe(ctx, http.MethodGet, url+"/healthz", ""); err != nil {
				return err
			}
			// It calls itself healthy before any controller runs.
			_, err := c.probe(ctx, http.MethodGet, c.apiServer.url()+"/api/v1/namespaces/default/serviceaccounts/default", c.token)
			return err
		},
	}
}

// start runs s until it is ready. A port can be taken between its choice and
// its use, so a first start tries others, and a restart waits for its own.
func (c *Cluster) start(ctx context.Context, s *server) (err error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	first := s.port == ""
	for range portAttempts {
		if first {
			if s.port, err = c.freePort(); err != nil {
				break
			}
		}
		if err = c.run(ctx, s); !errors.Is(err, errPortTaken) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("start %s: %w", s.program, err)
	}
	return nil
}

func (c *Cluster) run(ctx context.Context, s *server) error {
	cmd := exec.Command(filepath.Join(c.assets, s.program), s.flags(s.port)...)
	// etcd reads these variables as flags.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ETCD_") })
	log := c.path(s.program + ".log")
	p, err := startLogged(cmd, log)
	if err != nil {
		return err
	}
	for {
		notReady := s.ready(ctx, s.url())
		if notReady == nil {
			s.process = p
			return nil
		}
		select {
		case <-p.Done():
			output := tail(log)
			if strings.Contains(output, "bind: ") {
				return fmt.Errorf("%w:\n%s", errPortTaken, output)
			}
			return fmt.Errorf("it ended early (%v):\n%s", cmd.ProcessState, output)
		default:
		}
		if err := pause(ctx); err != nil {
			p.Kill()
			return fmt.Errorf("%w; the last check gave: %w\n%s", err, notReady, tail(log))
		}
	}
}

func (s *server) stop() {
	if s != nil && s.process != nil {
		s.process.Kill()
	}
}

// probe makes one request on a connection of its own and returns a 200's body.
func (c *Cluster) probe(ctx context.Context, method, url, token string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return "", err
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	roots := x509.NewCertPool()
	roots.AddCert(c.authority.cert)
	client := http.Client{
		Timeout:   5 * time.Second,
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true},
	}
	resp, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, resp.Status, body)
	}
	return string(body), err
}

// startLogged starts cmd with its output in the file log, whose folder is
// removed if this process dies.
func startLogged(cmd *exec.Cmd, log string) (*process.Process, error) {
	f, err := os.Create(log)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	cmd.Stdout, cmd.Stderr = f, f
	return process.Start(cmd, filepath.Dir(log))
}

func freePort() (string, error) {
	l, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return "", err
	}
	defer l.Close()
	_, port, err := net.SplitHostPort(l.Addr().String())
	return port, err
}

// pause waits between two polls.
func pause(ctx context.Context) error { return backoff.Sleep(ctx, 100*time.Millisecond) }
