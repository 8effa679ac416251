package podstream

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/kubeskiff/skiff/internal/stream/channel"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/rest"
)

// Forward connects each connection that l accepts to a port, through the
// portforward subresource at path. It gives the failure of one connection to
// report, and returns when no other could succeed.
func Forward(ctx context.Context, client *rest.Client, path string, port int, l net.Listener, report func(error)) error {
	if err := checkPort(port); err != nil {
		return err
	}
	var connections sync.WaitGroup
	defer connections.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	context.AfterFunc(ctx, func() { l.Close() })
	for {
		local, err := l.Accept()
		if err != nil {
			stop(fmt.Errorf("accept a local connection: %w", err))
			return context.Cause(ctx)
		}
		connections.Go(func() {
			defer local.Close()
			t, err := openTunnel(ctx, client, path, port)
			if err == nil {
				err = relay(ctx, t, local)
			}
			if err == nil {
				return
			}
			// A reset keeps the local peer from taking what it has for all there is.
			if tcp, ok := local.(*net.TCPConn); ok {
				_ = tcp.SetLinger(0)
			}
			if failure.Absent(err) || failure.Forbidden(err) || errors.Is(err, rest.ErrClosed) {
				stop(err)
			} else if ctx.Err() == nil {
				report(err)
			}
		})
	}
}

// relay joins local to t until the pod is done with the connection.
func relay(ctx context.Context, t tunnel, local net.Conn) error {
	defer t.Close(net.ErrClosed)
	defer context.AfterFunc(ctx, func() {
		t.Close(ctx.Err())
		_ = local.SetDeadline(time.Now()) // frees a Write to a peer that is not reading
	})()
	go func() {
		if err := t.upload(local); err != nil {
			t.Close(err)
		} else if !t.HalfClose {
			t.CloseWhenQuiet(grace, channel.ErrNoHalfClose)
		}
	}()
	return t.download(local, func() {
		if local, ok := local.(interface{ CloseWrite() error }); ok {
			_ = local.CloseWrite() // a broken connection fails the upload too
		}
	})
}
