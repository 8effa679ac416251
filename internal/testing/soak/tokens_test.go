package soak

import (
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	rbacv1client "github.com/kubeskiff/skiff/clientset/typed/rbac/v1"
	"github.com/kubeskiff/skiff/rest"
)

const account = "soak"

// tokens keeps a service account's token in a file. Each token is bound to a
// Secret, so that deleting the Secret revokes it.
//
// The server remembers a good token for 10 seconds, in which time the client
// would read the file again by itself. So the file is replaced only at the
// moment that the server refuses the old token.
type tokens struct {
	soak   *soak
	core   *corev1client.Client
	file   string
	secret string // of the newest token

	mu            sync.Mutex // guards the rest, and the file
	current, next string
}

func newTokens(s *soak) *tokens {
	k := &tokens{soak: s, core: corev1client.New(s.direct), file: filepath.Join(s.t.TempDir(), "token")}
	named := metav1.ObjectMeta{Name: account}
	_, err := k.core.ServiceAccounts(s.namespace).Create(s.t.Context(), &corev1.ServiceAccount{ObjectMeta: named}, rest.CreateOptions{})
	require.NoError(s.t, err)
	_, err = rbacv1client.New(s.direct).RoleBindings(s.namespace).Create(s.t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: named,
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Name: account, Namespace: s.namespace}},
	}, rest.CreateOptions{})
	require.NoError(s.t, err)
	k.install(k.issue())
	return k
}

func (k *tokens) issue() string {
	t, namespace := k.soak.t, k.soak.namespace
	secret, err := k.core.Secrets(namespace).Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{GenerateName: "token-"}}, rest.CreateOptions{})
	require.NoError(t, err)
	k.secret = secret.Name
	issued, err := k.core.ServiceAccounts(namespace).CreateToken(t.Context(), account, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{
			BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: secret.Name},
		},
	}, rest.CreateOptions{})
	require.NoError(t, err)
	return issued.Status.Token
}

func (k *tokens) install(token string) {
	assert.NoError(k.soak.t, os.WriteFile(k.file, []byte(token), 0o600))
	k.current, k.next = token, ""
}

// rotate revokes the token in use, unless it is revoked already.
func (k *tokens) rotate() {
	if !k.rotated() {
		return
	}
	old := k.secret
	next := k.issue()
	k.mu.Lock()
	k.next = next
	k.mu.Unlock()
	require.NoError(k.soak.t, k.core.Secrets(k.soak.namespace).Delete(k.soak.t.Context(), old, rest.DeleteOptions{}))
}

func (k *tokens) rotated() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.next == ""
}

// watch wraps the client's transport, to see the refusal.
func (k *tokens) watch(transport http.RoundTripper) http.RoundTripper {
	return roundTripFunc(func(req *http.Request) (*http.Response, error) {
		resp, err := transport.RoundTrip(req)
		if err == nil && resp.StatusCode == http.StatusUnauthorized {
			k.mu.Lock()
			defer k.mu.Unlock()
			if k.next != "" && req.Header.Get("Authorization") == "Bearer "+k.current {
				k.install(k.next)
				k.soak.counts.add("tokens refused")
			}
		}
		return resp, err
	})
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }
