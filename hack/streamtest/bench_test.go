//go:build unix

package streamtest

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	clientrest "k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/transport/spdy"

	"github.com/kubeskiff/skiff/hack/streamtest/node"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

// One operation opens a stream, moves this many bytes one way, and closes it.
const transferBytes = 64 << 20

// A direction is also the port, or the command, that serves it.
type direction int

const (
	download direction = 1 + iota
	upload
)

func (d direction) String() string { return [...]string{download: "download", upload: "upload"}[d] }

// zeros is an endless reader that costs nothing.
type zeros struct{}

func (zeros) Read(p []byte) (int, error) { return len(p), nil }

// exchange moves the bytes, and then one byte back to confirm an upload.
func exchange(d direction, sender bool, r io.Reader, w io.Writer) (err error) {
	if sender {
		if _, err = io.CopyN(w, zeros{}, transferBytes); err == nil && d == upload {
			_, err = io.CopyN(io.Discard, r, 1)
		}
		return err
	}
	// A wrapper keeps io.Discard from reading in pieces of its own, smaller size.
	if _, err = io.CopyN(struct{ io.Writer }{io.Discard}, r, transferBytes); err == nil && d == upload {
		_, err = w.Write([]byte{0})
	}
	return err
}

const nodeVariable = "STREAMTEST_NODE_FOR"

// startNodeProcess runs the node in a process of its own, so that this one's CPU
// time is the client's alone. It returns the name of a pod.
func startNodeProcess(b *testing.B) (pod string) {
	cmd := exec.Command(os.Args[0], "-test.run=^$", "-test.bench=^BenchmarkStreams$")
	cmd.Env = append(os.Environ(), nodeVariable+"="+clustertest.Cluster(b).Kubeconfig())
	stdin, err := cmd.StdinPipe()
	require.NoError(b, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, cmd.Start())
	b.Cleanup(func() {
		stdin.Close()
		require.NoError(b, cmd.Wait())
	})
	_, err = fmt.Fscanln(bufio.NewReader(stdout), &pod)
	require.NoError(b, err)
	return pod
}

func serveNode(b *testing.B, kubeconfig string) {
	cfg, err := rest.LoadConfig(rest.LoadOptions{Path: kubeconfig})
	require.NoError(b, err)
	pod := node.Start(b, cfg).Run(b, namespace, node.Container{
		Run: func(_ context.Context, p node.Process) error {
			d, _ := strconv.Atoi(p.Command[0])
			return exchange(direction(d), direction(d) == download, p.Stdin, p.Stdout)
		},
		Serve: func(port int, conn io.ReadWriteCloser) error {
			return exchange(direction(port), direction(port) == download, conn, conn)
		},
	})
	fmt.Println(pod.Name)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// A contender is one library's way to reach the pod, in one protocol.
type contender struct {
	exec    func(d direction, stdin io.Reader, stdout io.Writer) error
	forward func(b *testing.B, d direction) (address string)
}

func skiff(b *testing.B, cfg *rest.Config, pod string) contender {
	pods := podsFor(b, cfg)
	return contender{
		exec: func(d direction, stdin io.Reader, stdout io.Writer) error {
			return pods.Exec(b.Context(), pod, rest.ExecOptions{Command: []string{strconv.Itoa(int(d))}, Stdin: stdin, Stdout: stdout})
		},
		forward: func(b *testing.B, d direction) string {
			l := listen(b)
			go pods.PortForward(b.Context(), pod, int(d), l) //nolint:errcheck // it ends with the benchmark
			return l.Addr().String()
		},
	}
}

func clientGo(b *testing.B, from *rest.Config, pod string) contender {
	cfg := &clientrest.Config{Host: from.Host, BearerToken: from.BearerToken}
	cfg.CAData = from.CAData
	at := func(subresource string) *url.URL {
		u, err := url.Parse(cfg.Host + "/api/v1/namespaces/" + namespace + "/pods/" + pod + "/" + subresource)
		require.NoError(b, err)
		return u
	}
	return contender{
		exec: func(d direction, stdin io.Reader, stdout io.Writer) error {
			u := at(fmt.Sprintf("exec?command=%d&stdout=true&stdin=%t", int(d), stdin != nil))
			executor, err := remotecommand.NewSPDYExecutor(cfg, http.MethodPost, u)
			if from.StreamProtocol == rest.StreamWebSocket {
				executor, err = remotecommand.NewWebSocketExecutor(cfg, http.MethodGet, u.String())
			}
			if err != nil {
				return err
			}
			return executor.StreamWithContext(b.Context(), remotecommand.StreamOptions{Stdin: stdin, Stdout: stdout})
		},
		forward: func(b *testing.B, d direction) string {
			transport, upgrader, err := spdy.RoundTripperFor(cfg)
			require.NoError(b, err)
			dialer := spdy.NewDialer(upgrader, &http.Client{Transport: transport}, http.MethodPost, at("portforward"))
			if from.StreamProtocol == rest.StreamWebSocket {
				dialer, err = portforward.NewSPDYOverWebsocketDialer(at("portforward"), cfg)
				require.NoError(b, err)
			}
			ready := make(chan struct{})
			forwarder, err := portforward.NewOnAddresses(dialer, []string{"127.0.0.1"}, []string{fmt.Sprintf("0:%d", int(d))}, b.Context().Done(), ready, nil, nil)
			require.NoError(b, err)
			go forwarder.ForwardPorts() //nolint:errcheck // it ends with the benchmark
			<-ready
			ports, err := forwarder.GetPorts()
			require.NoError(b, err)
			return fmt.Sprintf("127.0.0.1:%d", ports[0].Local)
		},
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func measure(b *testing.B, transfer func() error) {
	b.SetBytes(transferBytes)
	b.ReportAllocs()
	before := cpuTime(b)
	for b.Loop() {
		require.NoError(b, transfer())
	}
	b.ReportMetric((cpuTime(b)-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
}

func (c contender) benchmarkExec(b *testing.B, d direction) {
	measure(b, func() error {
		if d == upload {
			return c.exec(d, io.LimitReader(zeros{}, transferBytes), io.Discard)
		}
		received := 0
		err := c.exec(d, nil, writerFunc(func(p []byte) (int, error) {
			received += len(p)
			return len(p), nil
		}))
		if err == nil && received != transferBytes {
			err = fmt.Errorf("received %d bytes", received)
		}
		return err
	})
}

// The CPU time of a forwarder includes that of the local connection's other end.
func (c contender) benchmarkForward(b *testing.B, d direction) {
	address := c.forward(b, d)
	measureConn(b, d, func() (net.Conn, error) { return net.Dial("tcp", address) })
}

func measureConn(b *testing.B, d direction, dial func() (net.Conn, error)) {
	measure(b, func() error {
		conn, err := dial()
		if err != nil {
			return err
		}
		defer conn.Close()
		return exchange(d, d == upload, conn, conn)
	})
}

// BenchmarkStreams compares Skiff with client-go through a real API server:
//
//	go test -run '^$' -bench Streams -benchtime 5x
func BenchmarkStreams(b *testing.B) {
	if kubeconfig := os.Getenv(nodeVariable); kubeconfig != "" {
		serveNode(b, kubeconfig)
		return
	}
	pod := startNodeProcess(b)
	for _, protocol := range []rest.StreamProtocol{rest.StreamSPDY, rest.StreamWebSocket} {
		cfg := clustertest.Config(b)
		cfg.StreamProtocol = protocol
		ours, theirs, pods := skiff(b, cfg, pod), clientGo(b, cfg, pod), podsFor(b, cfg)
		for _, d := range []direction{download, upload} {
			run := func(what, who string, f func(*testing.B, direction)) {
				b.Run(fmt.Sprintf("%s/%s/%s/%s", what, protocol, d, who), func(b *testing.B) { f(b, d) })
			}
			run("exec", "skiff", ours.benchmarkExec)
			run("exec", "client-go", theirs.benchmarkExec)
			run("forward", "skiff", ours.benchmarkForward)
			run("forward", "client-go", theirs.benchmarkForward)
			// client-go has no Dial: its users connect to a local forwarder.
			run("forward", "skiff-Dial", func(b *testing.B, d direction) {
				measureConn(b, d, func() (net.Conn, error) { return pods.Dial(b.Context(), pod, int(d)) })
			})
		}
	}
}
