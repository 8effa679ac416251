package podstream

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"path"
	"slices"

	"github.com/kubeskiff/skiff/rest"
)

// foldersPerQuestion keeps a command, which travels in a URL, within what proxies allow.
const foldersPerQuestion = 50

// existingFolders finds which of the names below dir are folders in the container,
// or links to folders. The first name is the parent of the others. The result is
// nil if the container's tar, the only program that a copy needs, cannot tell.
func (c Copier) existingFolders(ctx context.Context, dir string, names []string) (map[string]bool, error) {
	existing := map[string]bool{}
	for some := range slices.Chunk(names, foldersPerQuestion) {
		// Tar complains of each name that is missing, so only finding dir itself
		// shows that it has understood.
		args := []string{"-cf", "-", "--no-recursion", "-C", dir, "."}
		for _, name := range some {
			args = append(args, "./"+name+"/.")
		}
		listing := head{limit: maxListingBytes}
		err := c.tar(ctx, nil, &listing, args...)
		if _, ran := errors.AsType[*rest.ExitError](err); err != nil && !ran {
			return nil, err
		}
		entries := tar.NewReader(bytes.NewReader(listing.data))
		for entry, err := entries.Next(); err == nil; entry, err = entries.Next() {
			existing[path.Clean(entry.Name)] = entry.Typeflag == tar.TypeDir
		}
		if !existing["."] {
			return nil, nil
		}
		if !existing[names[0]] {
			break
		}
	}
	return existing, nil
}
