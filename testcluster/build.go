package testcluster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/kubeskiff/skiff/testcluster/internal/process"
)

// Version is the Kubernetes release that [Build] builds.
const Version = "v1.37.2"

// Without these the server calls itself v0.0.0.
const linkerFlags = "-s -w" +
	" -X k8s.io/component-base/version.gitVersion=" + Version +
	" -X k8s.io/component-base/version.gitMajor=1" +
	" -X k8s.io/component-base/version.gitMinor=37"

const progressInterval = 15 * time.Second

// controlPlane is the module that builds the programs. Its files end in .txt
// because Go leaves a folder with a go.mod out of the enclosing module.
//
//go:embed controlplane
var controlPlane embed.FS

// Build returns a folder in the user's cache that holds kube-apiserver and etcd,
// and first builds them with the go command if they are not there. Concurrent
// callers, in any process, share one build; one that is interrupted resumes from
// Go's build cache. While it works or waits it reports to progress, or to
// standard error if that is nil.
//
// [Launch] calls Build by itself. Call it ahead to keep the first build out of a
// test's time limit.
func Build(ctx context.Context, progress io.Writer) (string, error) {
	return build(ctx, progress, Options{}.programs())
}

// BuildAll is [Build], and also puts kube-controller-manager in the folder, for
// [Options.ControllerManager].
func BuildAll(ctx context.Context, progress io.Writer) (string, error) {
	return build(ctx, progress, Options{ControllerManager: true}.programs())
}

func build(ctx context.Context, progress io.Writer, programs []string) (_ string, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("build %s (or set %s to a folder that has them): %w", enumerate(programs), assetsVariable, err)
		}
	}()
	if progress == nil {
		progress = os.Stderr
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	source, err := fs.Sub(controlPlane, "controlplane")
	if err != nil {
		return "", err
	}
	b := builder{source: source, cache: filepath.Join(cache, "skiff", "testcluster"), progress: progress}
	return b.ensure(ctx, programs)
}

// A builder builds the commands of one module, once.
type builder struct {
	source   fs.FS
	cache    string
	progress io.Writer
}

// ensure returns the folder of binaries, with the programs in it. Each appears by
// one rename, so if it exists it is complete.
func (b builder) ensure(ctx context.Context, programs []string) (string, error) {
	files, digest, err := b.readSource()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(b.cache, fmt.Sprintf("%s-%s-%s-%x", Version, runtime.GOOS, runtime.GOARCH, digest[:6]))
	if len(missingFrom(dir, programs)) == 0 {
		return dir, nil
	}
	lock, err := b.lock(ctx)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if missing := missingFrom(dir, programs); len(missing) > 0 {
		err = b.build(ctx, files, missing, dir)
	}
	return dir, err
}

// readSource returns the module's files by their real names, and a digest of
// everything that decides the result.
func (b builder) readSource() (files map[string][]byte, digest []byte, err error) {
	files = map[string][]byte{}
	hash := sha256.New()
	hash.Write([]byte(linkerFlags))
	err = fs.WalkDir(b.source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(b.source, name)
		files[strings.TrimSuffix(name, ".txt")] = data
		hash.Write(data)
		return err
	})
	return files, hash.Sum(nil), err
}

func (b builder) lock(ctx context.Context) (io.Closer, error) {
	if err := os.MkdirAll(b.cache, 0o755); err != nil {
		return nil, err
	}
	var reported time.Time
	for {
		lock, err := process.TryLock(filepath.Join(b.cache, "lock"))
		if !errors.Is(err, process.ErrLocked) {
			return lock, err
		}
		if time.Since(reported) > progressInterval {
			reported = time.Now()
			b.report("waiting for another process to build the control plane")
		}
		if err := pause(ctx); err != nil {
			return nil, fmt.Errorf("wait for another process's build: %w", err)
		}
	}
}

// build runs under the lock, so whatever it finds half done was abandoned.
func (b builder) build(ctx context.Context, files map[string][]byte, programs []string, dir string) error {
	const prefix = "build-"
	for _, abandoned := range foldersWithPrefix(b.cache, prefix) {
		if err := os.RemoveAll(abandoned); err != nil {
			return err
		}
	}
	work, err := os.MkdirTemp(b.cache, prefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	module, bin := filepath.Join(work, "module"), filepath.Join(work, "bin")
	if err := writeFiles(module, files); err != nil {
		return err
	}

	b.report("building %s into %s; this happens once and takes a few minutes", enumerate(programs), dir)
	cmd := exec.Command("go", "build", "-v", "-mod=readonly", "-buildvcs=false", "-ldflags", linkerFlags,
		"-o", bin+string(filepath.Separator))
	for _, program := range programs {
		cmd.Args = append(cmd.Args, "./"+program)
	}
	cmd.Dir = module
	cmd.Env = append(cmd.Environ(), "GOWORK=off", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH, "GOTMPDIR="+work)
	if err := b.run(ctx, cmd, work); err != nil {
		return err
	}
	return moveFiles(bin, dir)
}

// run runs "go build -v", which prints a line for each download and package.
func (b builder) run(ctx context.Context, cmd *exec.Cmd, work string) error {
	log := filepath.Join(work, "build.log")
	p, err := startLogged(cmd, log)
	if err != nil {
		return err
	}
	defer p.Kill()
	began := time.Now()
	tick := time.NewTicker(progressInterval)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			output, _ := os.ReadFile(log) // only for show
			downloads := bytes.Count(output, []byte("go: downloading "))
			b.report("%v: %d modules downloaded, %d packages compiled",
				time.Since(began).Round(time.Second), downloads, bytes.Count(output, []byte("\n"))-downloads)
		case <-ctx.Done():
			return fmt.Errorf("interrupted, and the next try resumes from here: %w", context.Cause(ctx))
		case <-p.Done():
			if err := p.Wait(); err != nil {
				return fmt.Errorf("go build: %w\n%s", err, tail(log))
			}
			b.report("built in %v", time.Since(began).Round(time.Second))
			return nil
		}
	}
}

func (b builder) report(format string, args ...any) {
	fmt.Fprintf(b.progress, "testcluster: "+format+"\n", args...)
}
