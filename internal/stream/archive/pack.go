package archive

import (
	"archive/tar"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// Pack writes the file or folder at source to w, under the given name. Links
// inside a folder stay links. Whatever else is not a file is left out, and
// given to skipped.
func Pack(w io.Writer, source, name string, skipped func(error)) error {
	source, err := filepath.EvalSymlinks(source)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	err = filepath.Walk(source, func(file string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			err := fmt.Errorf("%s is not a file, folder or link", file)
			if file == source {
				return err
			}
			skipped(err)
			return nil
		}
		relative, err := filepath.Rel(source, file)
		if err != nil {
			return err
		}
		return packEntry(archive, file, path.Join(name, filepath.ToSlash(relative)), info)
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

// packEntry names no owner: this machine's users mean nothing in a container.
func packEntry(archive *tar.Writer, file, name string, info fs.FileInfo) (err error) {
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	switch info.Mode().Type() {
	case fs.ModeDir:
		header.Typeflag, header.Name = tar.TypeDir, name+"/"
		return archive.WriteHeader(header)
	case fs.ModeSymlink:
		target, err := os.Readlink(file)
		if err != nil {
			return err
		}
		header.Typeflag, header.Linkname = tar.TypeSymlink, filepath.ToSlash(target)
		return archive.WriteHeader(header)
	}
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	if _, err := io.CopyN(archive, f, header.Size); err != nil {
		return fmt.Errorf("copy %s: %w", file, err)
	}
	return nil
}
