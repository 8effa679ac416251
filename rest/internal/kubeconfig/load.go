package kubeconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// DefaultFiles returns the files that KUBECONFIG lists, or else ~/.kube/config.
func DefaultFiles() []string {
	if list := os.Getenv("KUBECONFIG"); list != "" {
		return filepath.SplitList(list)
	}
	// kubectl heeds HOME on Windows too, where Go looks at USERPROFILE alone.
	profile, _ := os.UserHomeDir()
	var file string
	for _, home := range []string{os.Getenv("HOME"), profile} {
		if home != "" {
			file = filepath.Join(home, ".kube", "config")
			if _, err := os.Stat(file); err == nil {
				break
			}
		}
	}
	return []string{file}
}

// Merge loads those of the files that exist. The first definition of a name
// wins whole, as does the first current-context.
func Merge(files []string) (*Config, error) {
	merged := newConfig()
	for _, file := range files {
		if file == "" {
			continue
		}
		c, err := Load(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		merged.CurrentContext = cmp.Or(merged.CurrentContext, c.CurrentContext)
		addMissing(merged.Clusters, c.Clusters)
		addMissing(merged.Users, c.Users)
		addMissing(merged.Contexts, c.Contexts)
		merged.Files = append(merged.Files, c.Files...)
		merged.Warnings = append(merged.Warnings, c.Warnings...)
	}
	return merged, nil
}

func addMissing[T any](to, from map[string]T) {
	for name, entry := range from {
		if _, taken := to[name]; !taken {
			to[name] = entry
		}
	}
}

// Load reads one file, and resolves the paths in it against its folder.
func Load(file string) (*Config, error) {
	file, err := filepath.Abs(file)
	if err != nil {
		return nil, err
	}
	data, err := readLimited(file)
	if err != nil {
		return nil, fmt.Errorf("read kubeconfig: %w", err)
	}
	c, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("kubeconfig %s: %w", file, err)
	}
	c.locate(file)
	return c, nil
}

func readLimited(file string) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxBytes+1))
}

// locate ties everything in c to the file that it came from.
func (c *Config) locate(file string) {
	resolve := func(paths ...*string) {
		for _, path := range paths {
			if *path != "" && !filepath.IsAbs(*path) {
				*path = filepath.Join(filepath.Dir(file), *path)
			}
		}
	}
	c.Files = []string{file}
	for i, warning := range c.Warnings {
		c.Warnings[i] = file + ": " + warning
	}
	for name, context := range c.Contexts {
		context.Origin = file
		c.Contexts[name] = context
	}
	for name, cluster := range c.Clusters {
		cluster.Origin = file
		resolve(&cluster.CAFile)
		c.Clusters[name] = cluster
	}
	for name, user := range c.Users {
		user.Origin = file
		resolve(&user.CertFile, &user.KeyFile, &user.TokenFile)
		// A bare command is left for PATH.
		if user.Exec != nil && strings.Contains(filepath.ToSlash(user.Exec.Command), "/") {
			resolve(&user.Exec.Command)
		}
		c.Users[name] = user
	}
}
