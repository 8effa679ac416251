package streamtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/hack/streamtest/node"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/internal/testing/faultproxy"
	"github.com/kubeskiff/skiff/rest"
)

func shell(script string, args ...string) []string {
	return append([]string{"sh", "-c", script, "sh"}, args...)
}

// hanging prints, and then outlasts its connection.
func hanging(t *testing.T) node.Container {
	return node.Container{Run: func(_ context.Context, p node.Process) error {
		fmt.Fprint(p.Stdout, "started")
		<-t.Context().Done()
		return nil
	}}
}

func TestExecGivesOutputAndExitCode(t *testing.T) {
	eachProtocol(t, func(t *testing.T, r rig) {
		pod := r.run(t, node.Container{})
		const awkward = "a b&command=c;$HOME %2F é"
		var stdout, stderr bytes.Buffer
		err := r.pods.Exec(patient(t), pod, rest.ExecOptions{
			Command:   shell(`printf '%s|%s' "$1" "$2"; printf oops >&2; exit 42`, awkward, ""),
			Container: node.ContainerName, Stdout: &stdout, Stderr: &stderr,
		})
		exit, ok := errors.AsType[*rest.ExitError](err)
		require.True(t, ok, "%v", err)
		require.Equal(t, []any{42, awkward + "|", "oops"}, []any{exit.Code, stdout.String(), stderr.String()})

		require.NoError(t, r.pods.Exec(patient(t), pod, rest.ExecOptions{Command: shell("echo unread")}))
	})
}

func TestExecExplainsRefusals(t *testing.T) {
	eachProtocol(t, func(t *testing.T, r rig) {
		pod := r.run(t, node.Container{})
		err := r.pods.Exec(patient(t), "absent", rest.ExecOptions{Command: shell("true")})
		require.True(t, apierrors.IsNotFound(err), "%v", err)
		err = r.pods.Exec(patient(t), pod, rest.ExecOptions{Command: shell("true"), Container: "sidecar"})
		require.ErrorContains(t, err, "sidecar is not valid")
		err = r.pods.Exec(patient(t), pod, rest.ExecOptions{Command: []string{"no-such-program"}})
		require.ErrorContains(t, err, "executable file not found")
	})
}

func TestExecClosesStdinAlone(t *testing.T) {
	eachProtocol(t, func(t *testing.T, r rig) {
		var stdout bytes.Buffer
		err := r.pods.Exec(patient(t), r.run(t, node.Container{}), rest.ExecOptions{
			Command: []string{"sort"}, Stdin: strings.NewReader("b\na\n"), Stdout: &stdout,
		})
		if !r.halfClose {
			require.ErrorIs(t, err, errors.ErrUnsupported)
			return
		}
		require.NoError(t, err)
		require.Equal(t, "a\nb\n", stdout.String())
	})
}

func TestExecCarries100MBInConstantMemory(t *testing.T) {
	eachProtocol(t, func(t *testing.T, r rig) {
		requireIntact(t, func(in io.Reader, size int64, out io.Writer) {
			container := echo()
			if !r.halfClose {
				container.Run = func(_ context.Context, p node.Process) error {
					_, err := io.CopyN(p.Stdout, p.Stdin, size)
					return err
				}
			}
			require.NoError(t, r.pods.Exec(patient(t), r.run(t, container), rest.ExecOptions{Command: []string{"cat"}, Stdin: in, Stdout: out}))
		})
	})
}

func TestAttachHasATerminalThatResizes(t *testing.T) {
	eachProtocol(t, func(t *testing.T, r rig) {
		pod := r.run(t, node.Container{TTY: true, Run: func(_ context.Context, p node.Process) error {
			fmt.Fprint(p.Stdout, len(p.Command), p.TTY, <-p.Resize, <-p.Resize)
			return nil
		}})
		sizes := make(chan rest.TerminalSize, 2)
		sizes <- rest.TerminalSize{Width: 80, Height: 24}
		sizes <- rest.TerminalSize{Width: 132, Height: 50}
		var screen bytes.Buffer
		require.NoError(t, r.pods.Attach(patient(t), pod, rest.AttachOptions{Stdout: &screen, Stderr: &screen, TTY: true, Resize: sizes}))
		require.Equal(t, "0 true {80 24} {132 50}", screen.String())
	})
}

func TestTheContainerDecidesWhetherAnAttachHasATerminal(t *testing.T) {
	r := newRig(t, clustertest.Config(t))
	for _, tty := range []bool{false, true} {
		pod := r.run(t, node.Container{TTY: tty, Sidecar: true, Run: func(_ context.Context, p node.Process) error {
			fmt.Fprint(p.Stdout, p.TTY, p.Stderr == nil)
			return nil
		}})
		var screen bytes.Buffer
		require.NoError(t, r.pods.Attach(patient(t), pod, rest.AttachOptions{Stdout: &screen, Stderr: &screen, TTY: !tty}))
		require.Equal(t, fmt.Sprint(tty, tty), screen.String())
	}
}

func TestExecAndLogsGoToTheDefaultContainer(t *testing.T) {
	eachProtocol(t, func(t *testing.T, r rig) {
		pod := r.node.Run(t, namespace, node.Container{Sidecar: true})
		require.NoError(t, r.pods.Exec(patient(t), pod.Name, rest.ExecOptions{Command: shell("true")}))
		pod.Log().Print("hello")
		log, err := r.pods.Logs(patient(t), pod.Name, rest.LogOptions{})
		require.NoError(t, err)
		defer log.Close()
		text, err := io.ReadAll(log)
		require.NoError(t, err)
		require.Equal(t, "hello\n", string(text))
	})
}

func TestExecOverWebSocketWaitsForACommandThatLeavesItsInputUnread(t *testing.T) {
	t.Parallel()
	cfg := clustertest.Config(t)
	cfg.StreamProtocol = rest.StreamWebSocket
	r := newRig(t, cfg)
	const size = 64 << 20
	var stdout bytes.Buffer
	require.NoError(t, r.pods.Exec(patient(t), r.run(t, node.Container{}), rest.ExecOptions{
		Command: shell("sleep 12; wc -c"), Stdin: bytes.NewReader(make([]byte, size)), Stdout: &stdout,
	}))
	require.Equal(t, fmt.Sprint(size), strings.TrimSpace(stdout.String()))
}

func TestExecNeverTakesALostConnectionForSuccess(t *testing.T) {
	eachProtocol(t, func(t *testing.T, r rig) {
		proxy, cfg := faultproxy.Route(t, r.cfg)
		err := podsFor(t, cfg).Exec(patient(t), r.run(t, hanging(t)), rest.ExecOptions{Command: []string{"x"}, Stdout: onWrite(proxy.Cut)})
		require.ErrorIs(t, err, rest.ErrExitUnknown)
	})
}

func TestExecNoticesALostNodeByDefault(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		r := newRig(t, cfg)
		err := r.pods.Exec(patient(t), r.run(t, hanging(t)), rest.ExecOptions{Command: []string{"x"}, Stdout: onWrite(r.node.Disconnect)})
		require.ErrorIs(t, err, rest.ErrExitUnknown)
	})
}

// This is why SPDY is the default. If a new server fails it, think again.
func TestTheAPIServerInventsSuccessOverWebSocket(t *testing.T) {
	cfg := clustertest.Config(t)
	cfg.StreamProtocol = rest.StreamWebSocket
	r := newRig(t, cfg)
	require.NoError(t, r.pods.Exec(patient(t), r.run(t, hanging(t)), rest.ExecOptions{Command: []string{"x"}, Stdout: onWrite(r.node.Disconnect)}))
}

func TestExecEndsWithItsCallersTrouble(t *testing.T) {
	eachProtocol(t, func(t *testing.T, r rig) {
		pod := r.run(t, hanging(t))
		command, broken := []string{"x"}, errors.New("broken")

		ctx, cancel := context.WithCancel(patient(t))
		require.ErrorIs(t, r.pods.Exec(ctx, pod, rest.ExecOptions{Command: command, Stdout: onWrite(cancel)}), context.Canceled)

		require.ErrorIs(t, r.pods.Exec(patient(t), pod, rest.ExecOptions{Command: command, Stdin: iotest.ErrReader(broken)}), broken)

		full := writerFunc(func([]byte) (int, error) { return 0, broken })
		require.ErrorIs(t, r.pods.Exec(patient(t), pod, rest.ExecOptions{Command: command, Stdout: full}), broken)
	})
}
