package streamtest

import (
	"context"
	"crypto/sha256"
	"io"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/hack/streamtest/node"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

const namespace = "default"

// A rig is a real API server with a node, and a client of it.
type rig struct {
	cfg  *rest.Config
	node *node.Node
	pods corev1client.PodClient
	// halfClose says whether the protocol can end the input alone.
	halfClose bool
}

func newRig(t testing.TB, cfg *rest.Config) rig {
	cfg.Logger = slog.New(slog.DiscardHandler)
	return rig{cfg: cfg, node: node.Start(t, cfg), pods: podsFor(t, cfg), halfClose: true}
}

func podsFor(t testing.TB, cfg *rest.Config) corev1client.PodClient {
	return corev1client.New(clustertest.ClientFor(t, cfg)).Pods(namespace)
}

func (r rig) run(t testing.TB, c node.Container) string { return r.node.Run(t, namespace, c).Name }

// eachProtocol runs test over SPDY and WebSocket, on each version of the server.
func eachProtocol(t *testing.T, test func(*testing.T, rig)) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		for _, protocol := range []rest.StreamProtocol{rest.StreamSPDY, rest.StreamWebSocket} {
			t.Run(string(protocol), func(t *testing.T) {
				cfg := *cfg
				cfg.StreamProtocol = protocol
				r := newRig(t, &cfg)
				r.halfClose = protocol == rest.StreamSPDY || clustertest.MinorVersion(t, &cfg) >= 31
				test(t, r)
			})
		}
	})
}

// echo is a container that sends back what it is sent, by exec or on any port.
func echo() node.Container {
	return node.Container{
		Run: func(_ context.Context, p node.Process) error {
			_, err := io.Copy(p.Stdout, p.Stdin)
			return err
		},
		Serve: func(_ int, conn io.ReadWriteCloser) error {
			_, err := io.Copy(conn, conn)
			return err
		},
	}
}

// requireIntact checks that 100 MB come through transfer byte for byte, and that
// the live heap, which includes the node's, stays far below that.
func requireIntact(t *testing.T, transfer func(in io.Reader, size int64, out io.Writer)) {
	const size = 100 << 20
	sent, received := sha256.New(), sha256.New()
	in := io.TeeReader(io.LimitReader(rand.NewChaCha8([32]byte{}), size), sent)
	runtime.GC()
	before, peak := liveHeap(), uint64(0)
	transfer(in, size, writerFunc(func(p []byte) (int, error) {
		peak = max(peak, liveHeap())
		return received.Write(p)
	}))
	require.Equal(t, sent.Sum(nil), received.Sum(nil))
	require.Less(t, peak, before+size/3)
}

func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// onWrite is a writer that calls f for whatever it is given.
func onWrite(f func()) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		f()
		return len(p), nil
	})
}

// patient returns a context that turns a hang into a failure.
func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	return ctx
}
