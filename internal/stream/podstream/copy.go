package podstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/kubeskiff/skiff/internal/stream/archive"
	"github.com/kubeskiff/skiff/rest"
)

const (
	maxLinks       = 16
	maxStderrBytes = 4 << 10
)

// Copier copies files by running tar in a container.
type Copier struct {
	Client *rest.Client
	// Path is the escaped path of the exec subresource.
	Path      string
	Container string
	// Skipped is told of each file that is left out.
	Skipped func(error)
}

// To makes remote, in the container, a copy of local.
func (c Copier) To(ctx context.Context, local, remote string) error {
	dir, name, err := splitRemote(local, remote)
	if err != nil {
		return err
	}
	info, err := os.Stat(local)
	if err != nil {
		return err
	}
	if !info.IsDir() && (name == "." || strings.HasSuffix(remote, "/")) {
		return fmt.Errorf("%q is a folder; the destination is the name of the copy itself", remote)
	}
	r, w := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		err := archive.Pack(w, local, name, c.Skipped)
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
		if remote = link.Target; !path.IsAbs(remote) {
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
	err := archive.Unpack(r, name, local, c.Skipped)
	if err == nil {
		_, err = io.Copy(io.Discard, r)
	} else if errors.Is(err, archive.ErrEmpty) {
		_, failure := io.Copy(io.Discard, r)
		err = cmp.Or(failure, err)
	}
	cancel()
	r.Close()
	<-ran
	return err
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
	var stderr head
	err := Exec(ctx, c.Client, c.Path, rest.ExecOptions{
		Command: append([]string{"tar"}, args...), Container: c.Container, Stdin: stdin, Stdout: stdout, Stderr: &stderr,
	})
	if err != nil && len(stderr) > 0 {
		return fmt.Errorf("run tar in the container: %w: %s", err, strings.TrimSpace(string(stderr)))
	} else if err != nil {
		return fmt.Errorf("run tar in the container: %w", err)
	}
	return nil
}

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), maxStderrBytes-len(*h))]...)
	return len(p), nil
}
