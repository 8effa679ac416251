package testcluster

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kubeskiff/skiff/testcluster/internal/process"
)

// The files of one cluster, inside its temporary folder.
const (
	folderPrefix   = "skiff-testcluster-"
	lockFile       = "owner.lock"
	kubeconfigFile = "kubeconfig"
	tokensFile     = "tokens.csv"
	caFile         = "ca.crt"
	servingFile    = "apiserver.crt"
	servingKeyFile = "apiserver.key"
	signingKeyFile = "serviceaccount.key"
)

// claimFolder makes a cluster's folder, locked for as long as its owner lives.
// It also removes folders whose owner died without a watchdog to clean up.
func claimFolder() (dir string, lock io.Closer, err error) {
	for _, old := range foldersWithPrefix(os.TempDir(), folderPrefix) {
		// An owner locks before it writes, so an emptier folder may be brand new.
		if _, err := os.Stat(filepath.Join(old, tokensFile)); err != nil {
			continue
		}
		if lock, err := process.TryLock(filepath.Join(old, lockFile)); err == nil {
			lock.Close()
			os.RemoveAll(old)
		}
	}
	if dir, err = os.MkdirTemp("", folderPrefix); err != nil {
		return "", nil, err
	}
	if lock, err = process.TryLock(filepath.Join(dir, lockFile)); err != nil {
		os.RemoveAll(dir)
		return "", nil, err
	}
	return dir, lock, nil
}

func foldersWithPrefix(parent, prefix string) (paths []string) {
	entries, _ := os.ReadDir(parent) // what cannot be listed needs no cleaning
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), prefix) {
			paths = append(paths, filepath.Join(parent, entry.Name()))
		}
	}
	return paths
}

// writeFiles writes files under dir, readable by this user only.
func writeFiles(dir string, files map[string][]byte) error {
	for name, data := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// moveFiles moves each file of one folder to another, which it makes if need be.
func moveFiles(from, to string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(to, 0o755); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := os.Rename(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// missingFrom returns the programs that cannot be run from dir.
func missingFrom(dir string, programs []string) (missing []string) {
	for _, name := range programs {
		if _, err := exec.LookPath(filepath.Join(dir, name)); err != nil {
			missing = append(missing, name)
		}
	}
	return missing
}

func enumerate(programs []string) string { return strings.Join(programs, " and ") }

// tail returns the last lines of a log, for an error message.
func tail(path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	return strings.Join(lines[max(0, len(lines)-20):], "\n")
}
