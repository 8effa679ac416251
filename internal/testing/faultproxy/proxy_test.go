package faultproxy

import (
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func echoProxy(t *testing.T) *Proxy {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { l.Close() })
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	return Start(t, l.Addr().String())
}

// ping sends a byte and waits for one.
func ping(conn net.Conn, patience time.Duration) error {
	if err := conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	if _, err := conn.Write([]byte("x")); err != nil {
		return err
	}
	_, err := conn.Read(make([]byte, 1))
	return err
}

func workingConn(t *testing.T, p *Proxy) *net.TCPConn {
	conn, err := net.Dial("tcp", p.Addr())
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, ping(conn, time.Minute))
	return conn.(*net.TCPConn)
}

func TestCutEndsOpenConnectionsOnly(t *testing.T) {
	p := echoProxy(t)
	conn := workingConn(t, p)
	p.Cut()
	err := ping(conn, time.Minute)
	require.Error(t, err)
	require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
	workingConn(t, p)
	require.Equal(t, []int{2, 1}, []int{p.Accepted(), p.Open()})
}

func TestBlackHoleSilencesOpenConnectionsOnly(t *testing.T) {
	p := echoProxy(t)
	conn := workingConn(t, p)
	p.BlackHole()
	require.ErrorIs(t, ping(conn, 100*time.Millisecond), os.ErrDeadlineExceeded)
	workingConn(t, p)
}

func TestRefuseEndsNewConnectionsOnly(t *testing.T) {
	p := echoProxy(t)
	open := workingConn(t, p)
	p.Refuse(true)
	conn, err := net.Dial("tcp", p.Addr())
	if err == nil {
		defer conn.Close()
		err = ping(conn, time.Minute)
	}
	require.Error(t, err)
	require.NoError(t, ping(open, time.Minute))
	p.Refuse(false)
	workingConn(t, p)
}

func TestStallLosesNothing(t *testing.T) {
	p := echoProxy(t)
	conn := workingConn(t, p)
	p.Stall()
	require.ErrorIs(t, ping(conn, 100*time.Millisecond), os.ErrDeadlineExceeded)
	require.NoError(t, conn.CloseWrite())
	p.Resume()
	require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	rest, err := io.ReadAll(conn)
	require.NoError(t, err)
	require.Equal(t, "x", string(rest))
}

func TestDelayAppliesBothWays(t *testing.T) {
	p := echoProxy(t)
	conn := workingConn(t, p)
	p.Delay(50 * time.Millisecond)
	began := time.Now()
	require.NoError(t, ping(conn, time.Minute))
	require.GreaterOrEqual(t, time.Since(began), 100*time.Millisecond)
}
