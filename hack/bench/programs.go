package main

import (
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/kubeskiff/skiff/hack/bench/work"
)

// measureProgram measures one of the small informer programs from outside:
// either its build from an empty cache, or its whole run.
func (b *bench) measureProgram(name string, job work.Job) []work.Measure {
	folder := "programs/" + name
	if job.Workload == "build" {
		cache := work.Must(os.MkdirTemp(b.bin, "cache"))
		defer os.RemoveAll(cache)
		path, start := filepath.Join(cache, name), time.Now()
		state := b.goBuild(folder, path, "GOCACHE="+cache, "CGO_ENABLED=0")
		return []work.Measure{{
			Operations: 1, CPU: state.UserTime() + state.SystemTime(), Wall: time.Since(start),
			Binary: work.Must(os.Stat(path)).Size(), Modules: int64(len(work.Must(buildinfo.ReadFile(path)).Deps)),
		}}
	}

	path, total := b.build(folder), work.Measure{Operations: job.Operations}
	for range job.Operations {
		cmd, start := exec.CommandContext(b.ctx, path, *kubeconfig, job.Namespace), time.Now()
		cmd.Stderr = os.Stderr
		work.Expect("cached pods", work.Must(strconv.Atoi(strings.TrimSpace(string(work.Must(cmd.Output()))))), job.Objects)
		total.Wall += time.Since(start)
		total.CPU += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	return []work.Measure{total}
}
