package output

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/source"
)

// A Tree is all that one run generates. Its paths use slashes, and are
// relative to the output folder.
type Tree struct {
	// Files holds the content of each file.
	Files map[string][]byte
	// Owns holds patterns, as for fs.Glob. A generated file that matches one
	// and is not in Files is stale.
	Owns []string
}

// NewTree returns an empty tree that owns the given patterns.
func NewTree(owns ...string) *Tree { return &Tree{Files: map[string][]byte{}, Owns: owns} }

// Add formats a Go file and adds it to the tree.
func (t *Tree) Add(name string, file *source.File) (err error) {
	t.Files[name], err = file.Bytes()
	return err
}

// Check returns an error that lists each file that Write would change.
func (t *Tree) Check(dir string) error {
	changed, stale, err := t.compare(dir)
	if err != nil || len(changed)+len(stale) == 0 {
		return err
	}
	var list strings.Builder
	for _, name := range slices.Concat(changed, stale) {
		list.WriteString("\n\t" + filepath.Join(dir, name))
	}
	return fmt.Errorf("these files are out of date; run skiffgen without -check:%s", &list)
}

// Write makes dir hold the tree. It writes every file under a temporary name
// before it moves any into place, so a failed write leaves the old files whole.
func (t *Tree) Write(dir string) error {
	changed, stale, err := t.compare(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()

	suffix := "." + rand.Text() + ".tmp"
	defer func() {
		for _, name := range changed {
			_ = remove(root, name+suffix) // gone already, unless a step failed
		}
	}()
	for _, name := range changed {
		if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
			return fmt.Errorf("write to %s: %w", dir, err)
		}
		if err := root.WriteFile(name+suffix, t.Files[name], 0o666); err != nil {
			return fmt.Errorf("write to %s: %w", dir, err)
		}
	}
	for _, name := range changed {
		if err := root.Rename(name+suffix, name); err != nil {
			return fmt.Errorf("write to %s: %w", dir, err)
		}
	}
	for _, name := range stale {
		if err := remove(root, name); err != nil {
			return fmt.Errorf("remove a stale file from %s: %w", dir, err)
		}
	}
	return nil
}

// remove removes a file, and the folders that this leaves empty.
func remove(root *os.Root, name string) error {
	if err := root.Remove(name); err != nil {
		return err
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := root.Lstat(dir); err != nil || !info.IsDir() || root.Remove(dir) != nil {
			break
		}
	}
	return nil
}

// compare returns the files to write and to remove.
func (t *Tree) compare(dir string) (changed, stale []string, err error) {
	names := slices.Sorted(maps.Keys(t.Files))
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return names, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	defer root.Close()

	for _, name := range names {
		old, err := root.ReadFile(name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			changed = append(changed, name)
		case err != nil:
			return nil, nil, fmt.Errorf("read %s: %w", dir, err)
		case !IsGenerated(old):
			return nil, nil, fmt.Errorf("skiffgen did not write %s and will not replace it; move it, or choose another -out", filepath.Join(dir, name))
		// Git on Windows may have changed the line ends.
		case !bytes.Equal(bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")), t.Files[name]):
			changed = append(changed, name)
		}
	}
	for _, pattern := range t.Owns {
		matches, err := fs.Glob(root.FS(), pattern)
		if err != nil {
			return nil, nil, err
		}
		for _, name := range matches {
			if _, wanted := t.Files[name]; wanted {
				continue
			}
			if old, err := root.ReadFile(name); err == nil && IsGenerated(old) {
				stale = append(stale, name)
			}
		}
	}
	return changed, stale, nil
}

// IsGenerated reports whether skiffgen wrote a file.
func IsGenerated(content []byte) bool {
	_, first, _ := bufio.ScanLines(content, true)
	return bytes.Contains(first, []byte(source.Marker))
}
