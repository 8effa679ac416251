package v1

import (
	"context"
	"net"
	"strconv"

	"github.com/kubeskiff/skiff/internal/stream/podstream"
	"github.com/kubeskiff/skiff/rest"
)

// Exec runs a command in a container and waits for it. It returns nil only if the
// command exited with code zero and all its output was delivered. Another code is
// a [*rest.ExitError], and a lost connection is [rest.ErrExitUnknown].
//
// Ending ctx disconnects, but Kubernetes does not stop the command.
func (c PodClient) Exec(ctx context.Context, name string, opts rest.ExecOptions) error {
	path, err := c.pods().Sub("exec").ObjectPath(name)
	if err == nil {
		err = c.inContainer(ctx, name, opts.Container, func(container string) error {
			opts.Container = container
			return podstream.Exec(ctx, c.pods().Client, path, opts)
		})
	}
	return c.pods().Explain("exec in", name, err)
}

// Attach connects to a container's main process until that ends, or ctx does. Its
// errors are those of [PodClient.Exec], but most runtimes report no exit code here.
func (c PodClient) Attach(ctx context.Context, name string, opts rest.AttachOptions) error {
	path, err := c.pods().Sub("attach").ObjectPath(name)
	if err == nil {
		err = podstream.Attach(ctx, c.pods().Client, path, c.matchContainer(ctx, name, opts))
	}
	return c.pods().Explain("attach to", name, err)
}

// Dial connects to a TCP port of the pod by port-forwarding. As with [net.Dialer],
// ctx covers only the dialing. The connection has deadlines, and a CloseWrite
// method like [net.TCPConn]'s.
//
// Reading gives io.EOF only if the pod closed the connection, and otherwise
// [rest.ErrInterrupted]. That is also how a port on which nothing listens shows,
// because the node tries it only after Dial has returned.
func (c PodClient) Dial(ctx context.Context, name string, port int) (conn net.Conn, err error) {
	path, err := c.pods().Sub("portforward").ObjectPath(name)
	if err == nil {
		conn, err = podstream.Dial(ctx, c.pods().Client, path, port, podstream.Addr(name+":"+strconv.Itoa(port)))
	}
	return conn, c.pods().Explain(forwardTo(port), name, err)
}

// PortForward connects each connection that listener accepts to a TCP port of the
// pod. One that fails is reset and logged, and does not affect the others.
//
// It closes the listener and returns the cause when ctx ends, or when a new
// connection finds that the pod is gone or forbidden.
func (c PodClient) PortForward(ctx context.Context, name string, port int, listener net.Listener) error {
	defer listener.Close()
	explain := func(err error) error { return c.pods().Explain(forwardTo(port), name, err) }
	path, err := c.pods().Sub("portforward").ObjectPath(name)
	if err != nil {
		return explain(err)
	}
	return explain(podstream.Forward(ctx, c.pods().Client, path, port, listener, func(err error) {
		c.warn(ctx, "a forwarded connection failed", explain(err))
	}))
}

func forwardTo(port int) string { return "forward to port " + strconv.Itoa(port) + " of" }

// CopyTo makes remotePath, in a container, a copy of the file or folder at
// localPath. The container needs tar, and remotePath's parent must exist. A folder
// that exists there keeps its mode and owner, and a file copied to one goes inside it.
func (c PodClient) CopyTo(ctx context.Context, name, localPath, remotePath string, opts rest.CopyOptions) error {
	return c.copy(ctx, "copy "+strconv.Quote(localPath)+" to", name, opts, func(copier podstream.Copier) error {
		return copier.To(ctx, localPath, remotePath)
	})
}

// CopyFrom makes localPath a copy of the file or folder at remotePath, in a
// container that has tar. Whatever the container sends, nothing is written outside
// localPath. Devices, and links that lead outside it, are logged and left out.
func (c PodClient) CopyFrom(ctx context.Context, name, remotePath, localPath string, opts rest.CopyOptions) error {
	return c.copy(ctx, "copy "+strconv.Quote(remotePath)+" from", name, opts, func(copier podstream.Copier) error {
		return copier.From(ctx, remotePath, localPath)
	})
}

func (c PodClient) copy(ctx context.Context, verb, name string, opts rest.CopyOptions, run func(podstream.Copier) error) error {
	path, err := c.pods().Sub("exec").ObjectPath(name)
	if err == nil {
		err = c.inContainer(ctx, name, opts.Container, func(container string) error {
			return run(podstream.Copier{
				Client: c.pods().Client, Path: path, Container: container,
				Warn: func(message string, err error) { c.warn(ctx, message, c.pods().Explain(verb, name, err)) },
			})
		})
	}
	return c.pods().Explain(verb, name, err)
}
