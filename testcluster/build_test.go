package testcluster

import (
	"context"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var basics = Options{}.programs()

// tinyModule has commands of the right names that build in a moment.
func tinyModule(body string) fstest.MapFS {
	main := &fstest.MapFile{Data: []byte("package main\nfunc main() {" + body + "}")}
	return fstest.MapFS{
		"go.mod.txt":                          {Data: []byte("module tiny\ngo 1.26\n")},
		"kube-controller-manager/main.go.txt": main,
		"etcd/main.go.txt":                    main,
		"kube-apiserver/main.go.txt":          main,
	}
}

func TestConcurrentCallersShareOneBuild(t *testing.T) {
	cache := t.TempDir()
	var progress [3]strings.Builder
	var callers sync.WaitGroup
	for i := range progress {
		callers.Go(func() {
			dir, err := builder{tinyModule(""), cache, &progress[i]}.ensure(t.Context(), basics)
			assert.NoError(t, err)
			assert.Empty(t, missingFrom(dir, basics))
		})
	}
	callers.Wait()
	all := progress[0].String() + progress[1].String() + progress[2].String()
	require.Equal(t, 1, strings.Count(all, "built in"), all)
	require.Len(t, foldersWithPrefix(cache, ""), 1)
}

func TestControllerManagerIsBuiltOnlyWhenAskedFor(t *testing.T) {
	var progress strings.Builder
	b, all := builder{tinyModule(""), t.TempDir(), &progress}, Options{ControllerManager: true}.programs()
	dir, err := b.ensure(t.Context(), basics)
	require.NoError(t, err)
	require.Equal(t, []string{controllerManagerProgram}, missingFrom(dir, all))

	_, err = b.ensure(t.Context(), all)
	require.NoError(t, err)
	require.Empty(t, missingFrom(dir, all))
	require.Contains(t, progress.String(), "building kube-controller-manager into")
}

func TestFailedBuildsLeaveNothing(t *testing.T) {
	cache := t.TempDir()
	_, err := builder{tinyModule("missing()"), cache, io.Discard}.ensure(t.Context(), basics)
	require.ErrorContains(t, err, "undefined: missing")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = builder{tinyModule(""), cache, io.Discard}.ensure(ctx, basics)
	require.ErrorIs(t, err, context.Canceled)

	require.Empty(t, foldersWithPrefix(cache, ""))
}

func TestVersionIsThePinnedOne(t *testing.T) {
	module, err := controlPlane.ReadFile("controlplane/go.mod.txt")
	require.NoError(t, err)
	require.Contains(t, string(module), "k8s.io/kubernetes "+Version)
}
