package streamtest

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/nettest"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/hack/streamtest/node"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/internal/testing/faultproxy"
	"github.com/kubeskiff/skiff/rest"
)

type halfCloser interface{ CloseWrite() error }

func dial(t *testing.T, pods corev1client.PodClient, pod string) net.Conn {
	t.Helper()
	ctx, cancel := context.WithCancel(patient(t))
	defer cancel() // which the connection outlives
	conn, err := pods.Dial(ctx, pod, 80)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func listen(t testing.TB) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

// say sends a byte and expects it back.
func say(conn net.Conn, b byte) error {
	if _, err := conn.Write([]byte{b}); err != nil {
		return err
	}
	reply := make([]byte, 1)
	if _, err := io.ReadFull(conn, reply); err != nil {
		return err
	} else if reply[0] != b {
		return errors.New("wrong reply")
	}
	return nil
}

// touchy echoes bytes, and resets the connection on a '!'.
func touchy() node.Container {
	return node.Container{Serve: func(_ int, conn io.ReadWriteCloser) error {
		for b := make([]byte, 1); ; {
			if _, err := conn.Read(b); err != nil {
				return nil
			} else if b[0] == '!' {
				return errors.New("connection reset by peer")
			} else if _, err := conn.Write(b); err != nil {
				return err
			}
		}
	}}
}

func TestDialCarries100MBInConstantMemory(t *testing.T) {
	eachProtocol(t, func(t *testing.T, r rig) {
		conn := dial(t, r.pods, r.run(t, echo()))
		requireIntact(t, func(in io.Reader, size int64, out io.Writer) {
			sent := make(chan error, 1)
			go func() {
				_, err := io.Copy(conn, in)
				sent <- err
			}()
			_, err := io.CopyN(out, conn, size)
			require.NoError(t, err)
			require.NoError(t, <-sent)
		})
	})
}

func TestDialHalfCloses(t *testing.T) {
	eachProtocol(t, func(t *testing.T, r rig) {
		conn := dial(t, r.pods, r.run(t, echo()))
		_, err := io.WriteString(conn, "request")
		require.NoError(t, err)
		err = conn.(halfCloser).CloseWrite()
		if !r.halfClose {
			require.ErrorIs(t, err, errors.ErrUnsupported)
			return
		}
		require.NoError(t, err)
		reply, err := io.ReadAll(conn)
		require.NoError(t, err)
		require.Equal(t, "request", string(reply))
	})
}

func TestDialGoesOnWritingAfterThePodHalfCloses(t *testing.T) {
	r := newRig(t, clustertest.Config(t))
	heard := make(chan []byte, 1)
	conn := dial(t, r.pods, r.run(t, node.Container{Serve: func(_ int, conn io.ReadWriteCloser) error {
		conn.Close()
		data, err := io.ReadAll(conn)
		heard <- data
		return err
	}}))
	_, err := conn.Read(make([]byte, 1))
	require.Equal(t, io.EOF, err)
	_, err = io.WriteString(conn, "last words")
	require.NoError(t, err)
	require.NoError(t, conn.Close())
	require.Equal(t, "last words", string(<-heard))
}

func TestDialTellsAnEndFromAResetAndALostTunnel(t *testing.T) {
	eachProtocol(t, func(t *testing.T, r rig) {
		greeter := r.run(t, node.Container{Serve: func(_ int, conn io.ReadWriteCloser) error {
			_, err := io.WriteString(conn, "bye")
			return err
		}})
		greeting, err := io.ReadAll(dial(t, r.pods, greeter))
		require.NoError(t, err)
		require.Equal(t, "bye", string(greeting))

		proxy, cfg := faultproxy.Route(t, r.cfg)
		pods, pod := podsFor(t, cfg), r.run(t, touchy())
		first, second := dial(t, pods, pod), dial(t, pods, pod)
		err = say(first, '!')
		require.ErrorIs(t, err, rest.ErrInterrupted)
		require.ErrorContains(t, err, "connection reset by peer")
		require.NoError(t, say(second, 'a'))

		for _, lose := range []func(){proxy.Cut, r.node.Disconnect} {
			conn := dial(t, pods, pod)
			require.NoError(t, say(conn, 'b'))
			lose()
			_, err = conn.Read(make([]byte, 1))
			require.ErrorIs(t, err, rest.ErrInterrupted)
		}
	})
}

func TestDialDeadlinesLeaveTheConnectionUsable(t *testing.T) {
	r := newRig(t, clustertest.Config(t))
	conn := dial(t, r.pods, r.run(t, echo()))
	require.NoError(t, conn.SetDeadline(time.Now().Add(time.Millisecond)))
	_, err := conn.Read(make([]byte, 1))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	require.NoError(t, conn.SetDeadline(time.Time{}))
	require.NoError(t, say(conn, 'a'))
	require.NoError(t, conn.Close())
	require.ErrorIs(t, say(conn, 'a'), net.ErrClosed)
}

func TestDialIsANetConn(t *testing.T) {
	r := newRig(t, clustertest.Config(t))
	pod, l := r.run(t, node.Container{}), listen(t)
	nettest.TestConn(t, func() (near, far net.Conn, stop func(), err error) {
		if near, err = r.pods.Dial(t.Context(), pod, l.Addr().(*net.TCPAddr).Port); err == nil {
			far, err = l.Accept()
		}
		return near, far, func() {
			far.Close()
			near.Close()
		}, err
	})
}

func TestPortForwardSurvivesResetsAndLostTunnels(t *testing.T) {
	eachProtocol(t, func(t *testing.T, r rig) {
		proxy, cfg := faultproxy.Route(t, r.cfg)
		pods, pod, l := podsFor(t, cfg), r.run(t, touchy()), listen(t)
		ctx, cancel := context.WithCancel(patient(t))
		ended := make(chan error, 1)
		go func() { ended <- pods.PortForward(ctx, pod, 80, l) }()
		connect := func() net.Conn {
			conn, err := net.Dial("tcp", l.Addr().String())
			require.NoError(t, err)
			t.Cleanup(func() { conn.Close() })
			require.NoError(t, say(conn, 'a'))
			return conn
		}
		requireReset := func(err error) {
			t.Helper()
			require.Error(t, err)
			require.NotErrorIs(t, err, io.EOF)
		}

		first, second := connect(), connect()
		requireReset(say(first, '!'))
		require.NoError(t, say(second, 'b'))
		proxy.Cut()
		requireReset(say(second, 'c'))
		third := connect()

		cancel()
		require.ErrorIs(t, <-ended, context.Canceled)
		requireReset(say(third, 'd'))
		_, err := l.Accept()
		require.ErrorIs(t, err, net.ErrClosed)
	})
}

func TestPortForwardPassesOnAHalfClose(t *testing.T) {
	r := newRig(t, clustertest.Config(t))
	pod, l := r.run(t, echo()), listen(t)
	go func() { assert.Error(t, r.pods.PortForward(t.Context(), pod, 80, l)) }()
	conn, err := net.Dial("tcp", l.Addr().String())
	require.NoError(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "request")
	require.NoError(t, errors.Join(err, conn.(halfCloser).CloseWrite()))
	reply, err := io.ReadAll(conn)
	require.NoError(t, err)
	require.Equal(t, "request", string(reply))
}

func TestPortForwardEndsWhenThePodIsGone(t *testing.T) {
	l := listen(t)
	conn, err := net.Dial("tcp", l.Addr().String())
	require.NoError(t, err)
	defer conn.Close()
	err = podsFor(t, clustertest.Config(t)).PortForward(patient(t), "absent", 80, l)
	require.True(t, apierrors.IsNotFound(err), "%v", err)
}
