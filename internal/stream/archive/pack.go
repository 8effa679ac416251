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

// walk visits the file or folder at source, and all that is in it, with the name
// that each has in an archive of the given name.
func walk(source, name string, visit func(file, name string, info fs.FileInfo) error) error {
	source, err := filepath.EvalSymlinks(source)
	if err != nil {
		return err
	}
	return filepath.Walk(source, func(file string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		relative, err := filepath.Rel(source, file)
		if err != nil {
			return err
		}
		return visit(file, path.Join(name, filepath.ToSlash(relative)), info)
	})
}

// Folders returns the names of the folders that Pack would meet, parents first,
// and whether it would meet anything else.
func Folders(source, name string) (folders []string, hasFiles bool, err error) {
	err = walk(source, name, func(_, name string, info fs.FileInfo) error {
		if info.IsDir() {
			folders = append(folders, name)
		} else {
			hasFiles = true
		}
		return nil
	})
	return folders, hasFiles, err
}

// Pack writes the file or folder at source to w, under the given name. Links
// inside a folder stay links. Whatever else is not a file is left out, and
// given to skipped.
//
// Tar gives a folder that exists the mode and owner of its entry, so those in
// existing get no entry. If that is nil, for unknown, only empty folders get one.
func Pack(w io.Writer, source, name string, existing map[string]bool, skipped func(error)) error {
	archive := tar.NewWriter(w)
	err := walk(source, name, func(file, entry string, info fs.FileInfo) error {
		if info.IsDir() && (existing[entry] || existing == nil && hasEntries(file)) {
			return nil
		}
		if info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			err := fmt.Errorf("%s is not a file, folder or link", file)
			if entry == name {
				return err
			}
			skipped(err)
			return nil
		}
		return packEntry(archive, file, entry, info)
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

func hasEntries(folder string) bool {
	entries, _ := os.ReadDir(folder) // the walk reports a failure
	return len(entries) > 0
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
