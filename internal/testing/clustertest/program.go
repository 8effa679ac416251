package clustertest

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Program is the run function of an example, at work in the background.
type Program struct {
	t     testing.TB
	lines *bufio.Scanner
	done  chan error
	// Interrupt ends the program's context.
	Interrupt context.CancelFunc
}

// StartProgram calls run with the shared server's kubeconfig and args. The
// program stands still while nobody reads what it prints.
func StartProgram(t testing.TB, run func(context.Context, []string, io.Writer) error, args ...string) *Program {
	t.Helper()
	args = append([]string{"-kubeconfig", Cluster(t).Kubeconfig()}, args...)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	reader, writer := io.Pipe()
	t.Cleanup(func() { _ = reader.Close() })
	p := &Program{t: t, lines: bufio.NewScanner(reader), done: make(chan error, 1), Interrupt: cancel}
	go func() {
		p.done <- run(ctx, args, writer)
		_ = writer.Close()
	}()
	return p
}

// Expect reads up to a line that holds text, and returns all that it read.
func (p *Program) Expect(text string) (printed string) {
	p.t.Helper()
	for p.lines.Scan() {
		printed += p.lines.Text() + "\n"
		if strings.Contains(p.lines.Text(), text) {
			return printed
		}
	}
	require.Failf(p.t, "the program has ended", "it printed no %q, but %q, and returned %v", text, printed, <-p.done)
	return printed
}

// Wait returns the rest of what the program prints, and its error.
func (p *Program) Wait() (printed string, _ error) {
	for p.lines.Scan() {
		printed += p.lines.Text() + "\n"
	}
	return printed, <-p.done
}
