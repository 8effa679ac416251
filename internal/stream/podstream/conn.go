package podstream

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/kubeskiff/skiff/internal/stream/channel"
	"github.com/kubeskiff/skiff/rest"
)

// linger bounds how long Close waits to hand over what was written.
const linger = 10 * time.Second

var errNotSent = errors.New("the pod stopped reading, so the last bytes written were not sent")

// conn is a tunnel as a net.Conn. A pipe in each direction gives it deadlines
// that, as with TCP, leave the connection usable.
type conn struct {
	tunnel   tunnel
	remote   Addr
	in, out  net.Conn // the caller's ends of the pipes
	uploaded chan struct{}

	closed  atomic.Bool
	failure atomic.Pointer[error] // set before the far ends close
}

// Addr is the address of a forwarded connection's end.
type Addr string

// Network returns "portforward".
func (Addr) Network() string  { return "portforward" }
func (a Addr) String() string { return string(a) }

// Dial connects to a port through the portforward subresource at path. The
// context covers only the opening.
func Dial(ctx context.Context, client *rest.Client, path string, port int, remote Addr) (net.Conn, error) {
	t, err := openTunnel(ctx, client, path, port)
	if err != nil {
		return nil, err
	}
	in, fromPod := net.Pipe()
	out, toPod := net.Pipe()
	c := &conn{tunnel: t, remote: remote, in: in, out: out, uploaded: make(chan struct{})}
	go func() {
		defer close(c.uploaded)
		defer toPod.Close()
		_ = t.upload(toPod) // a pipe fails only when it is closed
	}()
	go func() {
		err := t.download(fromPod, func() { fromPod.Close() })
		if c.closed.Load() {
			// Close ends the tunnel once the upload is through, which a pod that
			// is waiting to be read from would prevent.
			_ = t.download(io.Discard, func() {})
			return
		}
		if err != nil {
			c.failure.Store(&err)
		}
		fromPod.Close()
		toPod.Close()
		t.Close(net.ErrClosed)
	}()
	return c, nil
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.in.Read(p)
	return n, c.explain("read", err)
}

func (c *conn) Write(p []byte) (int, error) {
	n, err := c.out.Write(p)
	return n, c.explain("write", err)
}

// explain replaces a pipe's error with the tunnel's.
func (c *conn) explain(op string, err error) error {
	if err == nil {
		return nil
	}
	switch failure := c.failure.Load(); {
	case c.closed.Load():
		err = net.ErrClosed
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = os.ErrDeadlineExceeded
	case failure != nil:
		err = *failure
	case errors.Is(err, io.EOF):
		return io.EOF
	}
	return &net.OpError{Op: op, Net: c.remote.Network(), Addr: c.remote, Err: err}
}

// CloseWrite tells the pod that no more will be written, as a TCP connection's does.
func (c *conn) CloseWrite() error {
	if !c.tunnel.HalfClose {
		return c.explain("close", channel.ErrNoHalfClose)
	}
	return c.out.Close()
}

// Close sends what has been written, and ends the connection.
func (c *conn) Close() error {
	if c.closed.Swap(true) {
		return c.explain("close", net.ErrClosed)
	}
	c.in.Close()
	c.out.Close()
	defer c.tunnel.Close(net.ErrClosed)
	select {
	case <-c.uploaded:
		return nil
	case <-time.After(linger):
		return errNotSent
	}
}

func (c *conn) LocalAddr() net.Addr  { return Addr("local") }
func (c *conn) RemoteAddr() net.Addr { return c.remote }

func (c *conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *conn) SetReadDeadline(t time.Time) error  { return c.deadlineSet(c.in.SetReadDeadline(t)) }
func (c *conn) SetWriteDeadline(t time.Time) error { return c.deadlineSet(c.out.SetWriteDeadline(t)) }

// deadlineSet forgives a pipe for having ended, which its next use reports.
func (c *conn) deadlineSet(err error) error {
	if !c.closed.Load() {
		return nil
	}
	return c.explain("set", err)
}
