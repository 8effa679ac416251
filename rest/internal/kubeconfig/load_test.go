package kubeconfig

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func write(t *testing.T, text string) (file, dir string) {
	dir = t.TempDir()
	file = filepath.Join(dir, "config")
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	return file, dir
}

func TestTheFirstDefinitionWinsWhole(t *testing.T) {
	first, dir := write(t, "{current-context: a, users: [{name: u, user: {token: first}}]}")
	second, _ := write(t, "{current-context: b, users: [{name: u, user: {token: second, as: admin}}, {name: v}]}")
	got, err := Merge([]string{filepath.Join(dir, "absent"), "", first, second})
	require.NoError(t, err)
	require.Equal(t, "a", got.CurrentContext)
	require.Equal(t, map[string]User{"u": {Origin: first, Token: "first"}, "v": {Origin: second}}, got.Users)
	require.Equal(t, []string{first, second}, got.Files)
}

func TestErrorsNameTheFile(t *testing.T) {
	good, dir := write(t, sample)
	bad, _ := write(t, "users: [{name: u}, {name: u}]")
	_, err := Merge([]string{good, bad})
	require.ErrorContains(t, err, "kubeconfig "+bad+`: duplicate user name "u"`)
	_, err = Load(filepath.Join(dir, "absent"))
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestPathsStartAtTheFileThatDefinesThem(t *testing.T) {
	clusters, clusterDir := write(t, "clusters: [{name: c, cluster: {certificate-authority: ca.crt}}]")
	_, userDir := write(t, `users:
- {name: files, user: {client-certificate: pki/crt, client-key: ../key, tokenFile: token, exec: {command: ./login}}}
- {name: bare, user: {exec: {command: login}}}`)
	t.Chdir(filepath.Dir(userDir))
	got, err := Merge([]string{clusters, filepath.Join(filepath.Base(userDir), "config")})
	require.NoError(t, err)

	require.Equal(t, filepath.Join(clusterDir, "ca.crt"), got.Clusters["c"].CAFile)
	require.Equal(t, User{
		Origin: filepath.Join(userDir, "config"), TokenFile: filepath.Join(userDir, "token"),
		CertFile: filepath.Join(userDir, "pki", "crt"), KeyFile: filepath.Join(userDir, "..", "key"),
		Exec: &Exec{Command: filepath.Join(userDir, "login")},
	}, got.Users["files"])
	require.Equal(t, "login", got.Users["bare"].Exec.Command)
}
