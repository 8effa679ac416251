package archive

import (
	"archive/tar"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// ErrEmpty means that the archive holds nothing.
var ErrEmpty = errors.New("the archive is empty")

// LinkError means that the archive is of a symbolic link alone.
type LinkError struct{ Target string }

func (e *LinkError) Error() string { return fmt.Sprintf("it is a link to %q", e.Target) }

// Unpack makes destination a copy of the file or folder that r holds under the
// given name. A folder is merged into one that exists. Each file appears whole or
// not at all. Devices, and links that lead outside, are left out and given to
// skipped.
func Unpack(r io.Reader, name, destination string, skipped func(error)) error {
	archive := tar.NewReader(r)
	top, err := archive.Next()
	if err == io.EOF {
		return ErrEmpty
	} else if err != nil {
		return err
	}
	if path.Clean(top.Name) != name {
		return fmt.Errorf("the archive holds %q, not %q", top.Name, name)
	}
	switch top.Typeflag {
	case tar.TypeDir:
		return unpackFolder(archive, top, destination, skipped)
	case tar.TypeSymlink:
		return &LinkError{top.Linkname}
	case tar.TypeReg, tar.TypeGNUSparse:
		return unpackFile(archive, top, destination)
	}
	return fmt.Errorf("%q is not a file or folder", name)
}

func unpackFile(archive *tar.Reader, header *tar.Header, destination string) error {
	if err := saveFile(archive, header, destination); err != nil {
		return err
	}
	extra, err := archive.Next()
	if err == nil {
		return fmt.Errorf("the archive of one file also holds %q", extra.Name)
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// saveFile follows a link at destination, which the caller chose, and writes to a
// pipe or device there, such as /dev/stdout.
func saveFile(content io.Reader, header *tar.Header, destination string) error {
	switch info, err := os.Stat(destination); {
	case err != nil:
	case info.IsDir():
		return fmt.Errorf("%s is a folder; the destination is the name of the copy itself", destination)
	case !info.Mode().IsRegular():
		device, err := os.OpenFile(destination, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		_, err = io.Copy(device, content)
		return errors.Join(err, device.Close())
	default:
		destination, err = filepath.EvalSymlinks(destination)
		if err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(destination), 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(filepath.Dir(destination))
	if err != nil {
		return err
	}
	defer root.Close()
	return folder{root: root}.writeFile(filepath.Base(destination), header, content)
}

func unpackFolder(archive *tar.Reader, top *tar.Header, destination string, skipped func(error)) error {
	if err := os.MkdirAll(destination, folderMode(top)); err != nil {
		return err
	}
	root, err := os.OpenRoot(destination)
	if err != nil {
		return err
	}
	defer root.Close()
	f := folder{root: root, name: path.Clean(top.Name), skipped: skipped}
	for {
		header, err := archive.Next()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		if err := f.add(header, archive); err != nil {
			return fmt.Errorf("unpack %q: %w", header.Name, err)
		}
	}
}

// folderMode keeps a folder writable, for the files that follow it.
func folderMode(header *tar.Header) fs.FileMode { return header.FileInfo().Mode().Perm() | 0o700 }

// A folder is a destination. Its root confines every operation.
type folder struct {
	root    *os.Root
	name    string // in the archive
	skipped func(error)
}

var errOutside = errors.New("it lies outside the folder being copied")

// locate returns the place in the folder of a name in the archive.
func (f folder) locate(name string) (string, error) {
	relative, inside := path.Clean(name), true
	if f.name != "." {
		relative, inside = strings.CutPrefix(relative, f.name+"/")
	}
	local := filepath.FromSlash(relative) // Localize would refuse a name that is not UTF-8
	if !inside || !filepath.IsLocal(local) {
		return "", errOutside
	}
	return local, nil
}

func (f folder) add(header *tar.Header, content io.Reader) error {
	name, err := f.locate(header.Name)
	if err != nil {
		return err
	}
	if err := f.makeParents(name); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return f.root.MkdirAll(name, folderMode(header))
	case tar.TypeReg, tar.TypeGNUSparse:
		return f.writeFile(name, header, content)
	case tar.TypeLink:
		return f.hardLink(name, header.Linkname)
	case tar.TypeSymlink:
		return f.symlink(name, header.Linkname)
	}
	f.skipped(fmt.Errorf("%q is not a file, folder or link", header.Name))
	return nil
}

// makeParents insists on real folders. Behind a link, a name is not where it
// seems, and neither is the target of a link made there.
func (f folder) makeParents(name string) error {
	parent := filepath.Dir(name)
	for dir := parent; dir != "."; dir = filepath.Dir(dir) {
		if info, err := f.root.Lstat(dir); err == nil && !info.IsDir() {
			return fmt.Errorf("%q is not a folder", dir)
		}
	}
	return f.root.MkdirAll(parent, 0o755)
}

func (f folder) writeFile(name string, header *tar.Header, content io.Reader) error {
	return f.replace(name, func(temporary string) error {
		file, err := f.root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, header.FileInfo().Mode().Perm())
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	})
}

// hardLink joins files only: a symbolic link would mean something else elsewhere.
func (f folder) hardLink(name, target string) error {
	target, err := f.locate(target)
	if err != nil {
		return err
	}
	if info, err := f.root.Lstat(target); err != nil || !info.Mode().IsRegular() {
		f.skipped(fmt.Errorf("%q is a hard link to %q, which is not a copied file", name, target))
		return nil
	}
	return f.replace(name, func(temporary string) error { return f.root.Link(target, temporary) })
}

// symlink cleans the target, which leaves ".." only at its start, where it climbs
// real folders. Any link that it then passes through has had the same check.
func (f folder) symlink(name, target string) error {
	clean := filepath.Clean(filepath.FromSlash(target))
	rooted := filepath.VolumeName(clean) != "" || os.IsPathSeparator(clean[0])
	if rooted || !filepath.IsLocal(filepath.Join(filepath.Dir(name), clean)) {
		f.skipped(fmt.Errorf("%q is a link to %q, outside the folder being copied", name, target))
		return nil
	}
	return f.replace(name, func(temporary string) error { return f.root.Symlink(clean, temporary) })
}

// replace puts what create makes in name's place, so that a broken transfer
// spoils no file that was there.
func (f folder) replace(name string, create func(temporary string) error) error {
	temporary := filepath.Join(filepath.Dir(name), ".skiff-"+rand.Text())
	defer f.root.Remove(temporary) //nolint:errcheck // after a rename there is nothing to remove
	if err := create(temporary); err != nil {
		return err
	}
	return f.root.Rename(temporary, name)
}
