//go:build unix

package credential

import (
	"os"
	"os/exec"
	"syscall"
)

// cancelWithChildren makes the end of cmd's context also kill what cmd started,
// as a plugin is often a script around the program that hangs. That takes a
// process group of its own, from which a plugin could neither prompt on a
// terminal nor be interrupted from it, so it is done only where there is none.
func cancelWithChildren(cmd *exec.Cmd) {
	if hasControllingTerminal() {
		return
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error {
		if syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) != nil {
			return cmd.Process.Kill() // it has ended, or left the group
		}
		return nil
	}
}

func hasControllingTerminal() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	terminal.Close()
	return true
}
