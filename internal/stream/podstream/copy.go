package podstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/internal/stream/archive"
	"github.com/kubeskiff/skiff/rest"
)

const (
	maxLinks        = 16
	maxStderrBytes  = 4 << 10
	maxListingBytes = 1 << 20
)

// Copier copies files by running tar in a container.
type Copier struct {
	Client *rest.Client
	// Path is the escaped path of the exec subresource.
	Path      string
	Container string
	// Warn reports trouble that does not end the copy.
	Warn func(message string, err error)
}

func (c Copier) skipped(err error) { c.Warn("a file was left out of a copy", err) }

// To makes remote, in the container, a copy of local. If that is a file and remote
// a folder, the copy goes inside it.
func (c Copier) To(ctx context.Context, local, remote string) error {
	dir, name, err := splitRemote(local, remote)
	if err != nil {
		return err
	}
	info, err := os.Stat(local)
	if err != nil {
		return err
	}
	folders, hasFiles, err := archive.Folders(local, name)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		folders = []string{name}
	}
	existing, err := c.existingFolders(ctx, dir, folders)
	if err != nil {
		return err
	}
	if !hasFiles && !slices.ContainsFunc(folders, func(folder string) bool { return !existing[folder] }) {
		return nil // some tars refuse an archive with no entry
	}
	if !info.IsDir() && (existing[name] || name == "." || strings.HasSuffix(remote, "/")) {
		dir, name = remote, filepath.Base(local)
	}

	r, w := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		err := archive.Pack(w, local, name, existing, c.skipped)
		w.CloseWithError(err)
		packed <- err
	}()
	err = c.tar(ctx, r, nil, "-xmf", "-", "-C", dir)
	r.Close()
	// tar may finish without reading all of the archive's final padding.
	if packErr := <-packed; err == nil && !errors.Is(packErr, io.ErrClosedPipe) {
		return packErr
	}
	return err
}

// From makes local a copy of remote, in the container. If remote is a link, as
// the files of a mounted ConfigMap are, that is of its target.
func (c Copier) From(ctx context.Context, remote, local string) error {
	for range maxLinks {
		dir, name, err := splitRemote(local, remote)
		if err != nil {
			return err
		}
		err = c.fetch(ctx, dir, name, local)
		link, ok := errors.AsType[*archive.LinkError](err)
		if !ok {
			return err
		}
		remote = link.Target
		if !path.IsAbs(remote) {
			remote = dir + "/" + remote
		}
	}
	return fmt.Errorf("%q is behind more than %d links", remote, maxLinks)
}

func (c Copier) fetch(ctx context.Context, dir, name, local string) error {
	r, w := io.Pipe()
	ran := make(chan error, 1)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		err := c.tar(ctx, nil, w, "-cf", "-", "-C", dir, "./"+name) // with "./", no name is an option
		w.CloseWithError(err)
		ran <- err
	}()
	// If tar fails, that is the error with which the archive ends.
	err := archive.Unpack(r, name, local, c.skipped)
	if err == nil {
		_, err = io.Copy(io.Discard, r)
		if onlyChanged(err) {
			c.Warn("a file changed while it was copied", err)
			err = nil
		}
	} else if errors.Is(err, archive.ErrEmpty) {
		_, failure := io.Copy(io.Discard, r)
		err = cmp.Or(failure, err)
	}
	cancel()
	r.Close()
	<-ran
	return err
}

var changedFile = regexp.MustCompile(`(?:changed as|removed before) we read it|File shrank by`)

// onlyChanged recognises how GNU tar ends a complete archive of files that are in
// use, such as a log. The code alone does not tell: other tars fail with 1.
func onlyChanged(err error) bool {
	exit, ok := errors.AsType[*rest.ExitError](err)
	return ok && exit.Code == 1 && changedFile.MatchString(err.Error())
}

// splitRemote leaves ".." in the folder for the container to resolve, since it
// may follow a link.
func splitRemote(local, remote string) (dir, name string, err error) {
	if local == "" || remote == "" {
		return "", "", errors.New("a path is empty")
	}
	dir, name = path.Split(strings.TrimRight(remote, "/"))
	if name == "" || name == ".." {
		return remote, ".", nil
	}
	return cmp.Or(dir, "."), name, nil
}

func (c Copier) tar(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	stderr := head{limit: maxStderrBytes}
	err := Exec(ctx, c.Client, c.Path, rest.ExecOptions{
		Command: append([]string{"tar"}, args...), Container: c.Container, Stdin: stdin, Stdout: stdout, Stderr: &stderr,
	})
	if err != nil && len(stderr.data) > 0 {
		return fmt.Errorf("run tar in the container: %w: %s", err, strings.TrimSpace(string(stderr.data)))
	} else if err != nil {
		return fmt.Errorf("run tar in the container: %w", err)
	}
	return nil
}

// head keeps the start of what is written to it.
type head struct {
	limit int
	data  []byte
}

func (h *head) Write(p []byte) (int, error) {
	h.data = append(h.data, p[:min(len(p), h.limit-len(h.data))]...)
	return len(p), nil
}
