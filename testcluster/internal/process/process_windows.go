package process

import (
	"fmt"
	"os/exec"
)

// startWatched starts cmd, then a watchdog that knows its id. Windows cannot
// remove files that are open, so the scratch folder is left to the caller.
func startWatched(cmd *exec.Cmd, _ string) (dismiss func(), err error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	script := fmt.Sprintf("set /p line= & taskkill /f /t /pid %d", cmd.Process.Pid)
	watchdog := exec.Command("cmd.exe", "/d", "/c", script)
	if err := startWatchdog(watchdog); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return nil, err
	}
	return func() {
		_ = watchdog.Process.Kill()
		_ = watchdog.Wait()
	}, nil
}
