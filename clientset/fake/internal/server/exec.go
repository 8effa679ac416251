package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/coder/websocket"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/remotecommand"

	"github.com/kubeskiff/skiff/clientset/fake/internal/kinds"
)

// Exec is a command that a client runs in a container.
type Exec struct {
	Namespace, Pod, Container string
	Command                   []string
	Stdin                     io.Reader
	Stdout, Stderr            io.Writer
}

// HandleExec sets the function that stands in for every command, and returns its exit code.
func (h *Handler) HandleExec(run func(context.Context, Exec) int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.exec = run
}

func (h *Handler) serveExec(c *call) error {
	which, err := h.container(c)
	if err != nil {
		return err
	}
	h.mu.Lock()
	run := h.exec
	h.mu.Unlock()
	if run == nil {
		return kinds.Unsupported("runs no containers, and HandleExec has not been called")
	}
	if !strings.EqualFold(c.HTTP.Header.Get("Upgrade"), "websocket") {
		return kinds.Unsupported("serves exec over WebSocket only")
	}
	conn, err := websocket.Accept(c.writer, c.HTTP, &websocket.AcceptOptions{
		Subprotocols: []string{remotecommand.StreamProtocolV5Name, remotecommand.StreamProtocolV4Name},
	})
	if err != nil {
		return nil // Accept has replied
	}
	conn.SetReadLimit(maxBodyBytes)

	var reading sync.WaitGroup
	defer reading.Wait()
	ctx, cancel := context.WithCancel(c.HTTP.Context())
	defer cancel()
	stdin, feed := io.Pipe()
	if !c.flag("stdin") {
		feed.Close()
	}
	reading.Go(func() {
		feed.CloseWithError(readStdin(ctx, conn, feed))
		cancel()
	})
	output := func(name string, id byte) io.Writer {
		if !c.flag(name) {
			return io.Discard
		}
		return channel{ctx, conn, id}
	}
	command := Exec{
		Namespace: which.namespace, Pod: which.pod, Container: which.name, Command: c.HTTP.URL.Query()["command"],
		Stdin: stdin, Stdout: output("stdout", remotecommand.StreamStdOut), Stderr: output("stderr", remotecommand.StreamStdErr),
	}
	if c.flag("tty") {
		command.Stderr = command.Stdout
	}
	code := run(ctx, command)
	stdin.Close()
	// These fail only if the client has gone.
	_ = json.NewEncoder(channel{ctx, conn, remotecommand.StreamErr}).Encode(exitStatus(code))
	_ = conn.Close(websocket.StatusNormalClosure, "")
	return nil
}

// readStdin passes on the client's input until the connection ends.
func readStdin(ctx context.Context, conn *websocket.Conn, stdin io.WriteCloser) error {
	for {
		switch _, message, err := conn.Read(ctx); {
		case err != nil:
			return err
		case len(message) < 2:
		case message[0] == remotecommand.StreamStdIn:
			_, _ = stdin.Write(message[1:]) // a command need not read it all
		case message[0] == remotecommand.StreamClose && message[1] == remotecommand.StreamStdIn:
			stdin.Close()
		}
	}
}

// A channel writes one of the streams that share a connection.
type channel struct {
	ctx  context.Context
	conn *websocket.Conn
	id   byte
}

func (c channel) Write(p []byte) (n int, err error) {
	const maxMessage = 16 << 10 // within every client's read limit
	for part := range slices.Chunk(p, maxMessage) {
		if err := c.conn.Write(c.ctx, websocket.MessageBinary, append([]byte{c.id}, part...)); err != nil {
			return n, err
		}
		n += len(part)
	}
	return n, nil
}

func exitStatus(code int) metav1.Status {
	if code == 0 {
		return metav1.Status{Status: metav1.StatusSuccess}
	}
	return metav1.Status{
		Status:  metav1.StatusFailure,
		Reason:  remotecommand.NonZeroExitCodeReason,
		Message: fmt.Sprintf("command terminated with exit code %d", code),
		Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: remotecommand.ExitCodeCauseType, Message: strconv.Itoa(code)}}},
	}
}
