//go:build unix

package process

import (
	"os/exec"
	"syscall"
)

// startWatched starts the watchdog first, as the leader of a process group that
// cmd then joins, so cmd is never unwatched. A group of its own also keeps the
// watchdog out of reach of signals sent to the parent's group.
func startWatched(cmd *exec.Cmd, scratch string) (dismiss func(), err error) {
	watchdog := exec.Command("/bin/sh", "-c", `read -r _; rm -rf -- "$1"; kill -s KILL 0`, "watchdog", scratch)
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := startWatchdog(watchdog); err != nil {
		return nil, err
	}
	group := watchdog.Process.Pid
	dismiss = func() {
		_ = syscall.Kill(-group, syscall.SIGKILL) // the id is ours until the leader is waited for
		_ = watchdog.Wait()
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	if err := cmd.Start(); err != nil {
		dismiss()
		return nil, err
	}
	return dismiss, nil
}
