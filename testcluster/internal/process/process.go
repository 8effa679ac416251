package process

import (
	"fmt"
	"os/exec"
)

// Process is a running program and its watchdog.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error // set before done closes
}

// Start starts cmd. If this process ends first, cmd and its children are killed
// and, except on Windows, the folder scratch is removed.
func Start(cmd *exec.Cmd, scratch string) (*Process, error) {
	dismiss, err := startWatched(cmd, scratch)
	if err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.err = cmd.Wait()
		dismiss()
	}()
	return p, nil
}

// Done is closed when the program has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the program to end, and returns what exec.Cmd.Wait did.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Kill ends the program and waits for that. It does nothing to one that has ended.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended
	<-p.done
}

// startWatchdog starts shell with an input that stays open until the shell is
// waited for, or this process ends.
func startWatchdog(shell *exec.Cmd) error {
	_, err := shell.StdinPipe()
	if err == nil {
		err = shell.Start()
	}
	if err != nil {
		return fmt.Errorf("start a watchdog: %w", err)
	}
	return nil
}
