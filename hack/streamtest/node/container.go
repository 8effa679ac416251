package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/cri-streaming/pkg/streaming/portforward"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	utilexec "k8s.io/utils/exec"
)

const (
	idleTimeout     = time.Hour
	creationTimeout = time.Minute
)

// Container says what a pod does. The zero value uses this machine.
type Container struct {
	// Run serves exec and attach. Nil runs the command as a local program.
	Run func(ctx context.Context, p Process) error
	// Serve serves a forwarded connection. Nil connects it to the same port on
	// loopback. An error resets the connection.
	Serve func(port int, conn io.ReadWriteCloser) error
	// TTY gives the main process a terminal.
	TTY bool
	// Sidecar puts another container first in the pod, and makes this one the
	// default by annotation. The node serves only this one.
	Sidecar bool
	// Edit changes the pod before it is created.
	Edit func(*corev1.Pod)
}

// Process is one exec or attach. A stream that was not asked for is nil.
type Process struct {
	Command        []string // empty for an attach
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	TTY            bool
	Resize         <-chan remotecommand.TerminalSize
}

// Exit is the error with which Run gives an exit code.
func Exit(code int) error {
	return utilexec.CodeExitError{Err: fmt.Errorf("exit status %d", code), Code: code}
}

func (p *Pod) serveProcess(w http.ResponseWriter, r *http.Request) {
	options, err := remotecommand.NewOptions(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	rt, protocols := runtime(p.container), remotecommand.SupportedStreamingProtocols
	if command := r.URL.Query()["command"]; command != nil {
		remotecommand.ServeExec(w, r, rt, p.Name, "", ContainerName, command, options, idleTimeout, creationTimeout, protocols)
	} else {
		remotecommand.ServeAttach(w, r, rt, p.Name, "", ContainerName, options, idleTimeout, creationTimeout, protocols)
	}
}

func (p *Pod) servePortForward(w http.ResponseWriter, r *http.Request) {
	options, err := portforward.NewV4Options(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	portforward.ServePortForward(w, r, runtime(p.container), p.Name, "", options, idleTimeout, creationTimeout, portforward.SupportedProtocols)
}

// runtime gives a Container the methods that the streaming server calls.
type runtime Container

func (rt runtime) ExecInContainer(ctx context.Context, _, _, _ string, command []string,
	stdin io.Reader, stdout, stderr io.WriteCloser, tty bool, resize <-chan remotecommand.TerminalSize, _ time.Duration,
) error {
	p := Process{Command: command, Stdin: stdin, Stdout: stdout, Stderr: stderr, TTY: tty, Resize: resize}
	if rt.Run != nil {
		return rt.Run(ctx, p)
	}
	return runLocally(ctx, p)
}

func (rt runtime) AttachContainer(ctx context.Context, name, uid, container string,
	stdin io.Reader, stdout, stderr io.WriteCloser, tty bool, resize <-chan remotecommand.TerminalSize,
) error {
	return rt.ExecInContainer(ctx, name, uid, container, nil, stdin, stdout, stderr, tty, resize, 0)
}

func (rt runtime) PortForward(_ context.Context, _, _ string, port int32, conn io.ReadWriteCloser) error {
	if rt.Serve != nil {
		return rt.Serve(int(port), conn)
	}
	local, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)})
	if err != nil {
		return err
	}
	defer local.Close()
	go func() {
		_, _ = io.Copy(local, conn) // the other direction meets the same failure
		_ = local.CloseWrite()
	}()
	_, err = io.Copy(conn, local)
	return err
}

func runLocally(ctx context.Context, p Process) error {
	if len(p.Command) == 0 {
		return errors.New("there is no main process to attach to")
	}
	cmd := exec.CommandContext(ctx, p.Command[0], p.Command[1:]...)
	cmd.Stdout, cmd.Stderr = p.Stdout, p.Stderr
	if p.Stdin != nil {
		// Through cmd.Stdin, Run would wait for input that the program never reads.
		stdin, err := cmd.StdinPipe()
		if err != nil {
			return err
		}
		go func() {
			_, _ = io.Copy(stdin, p.Stdin)
			stdin.Close()
		}()
	}
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return Exit(exit.ExitCode())
	}
	return err
}
