package typed_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/internal/testing/scripted"
	"github.com/kubeskiff/skiff/rest"
)

// onScript runs a test in virtual time, with config maps in namespace "web".
func onScript(t *testing.T, test func(t *testing.T, server *scripted.Server, maps typed.Client[*corev1.ConfigMap])) {
	synctest.Test(t, func(t *testing.T) {
		server, client := scripted.New(t)
		test(t, server, typed.For[*corev1.ConfigMap](client, corev1client.ConfigMapResource).Namespace("web"))
	})
}

func errorOf[T any](_ T, err error) error { return err }

func TestBadInputFailsBeforeAnyRequest(t *testing.T) {
	onScript(t, func(t *testing.T, server *scripted.Server, maps typed.Client[*corev1.ConfigMap]) {
		ctx := t.Context()
		go func() {
			if call := server.Within(time.Minute); call != nil {
				t.Errorf("%s %s was sent", call.Method, call.URL)
			}
		}()
		for _, name := range []string{"", ".", "..", "a/b", "%2e%2e"} {
			require.ErrorContains(t, errorOf(maps.Get(ctx, name, rest.GetOptions{})), "the name")
			require.ErrorContains(t, errorOf(maps.Update(ctx, &corev1.ConfigMap{ObjectMeta: named(name)}, rest.UpdateOptions{})), "the name")
			require.ErrorContains(t, errorOf(maps.Patch(ctx, name, types.MergePatchType, nil, rest.PatchOptions{})), "the name")
			require.ErrorContains(t, maps.Delete(ctx, name, rest.DeleteOptions{}), "the name")
			require.ErrorContains(t, errorOf(maps.Namespace(name).Get(ctx, "a", rest.GetOptions{})), "namespace")
		}
		client := maps.Collection().Client
		core := corev1client.New(client)
		require.ErrorContains(t, core.Pods("web").Evict(ctx, nil, rest.CreateOptions{}), "the object is nil")
		require.ErrorContains(t, core.Pods("web").Bind(ctx, nil, rest.CreateOptions{}), "the object is nil")
		require.ErrorContains(t, errorOf(core.Namespaces().Finalize(ctx, nil, rest.UpdateOptions{})), "the object is nil")
		elsewhere := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a", Namespace: "db"}}
		metadata := typed.For[*metav1.PartialObjectMetadata](client, corev1client.ConfigMapResource).Namespace("web")
		for want, err := range map[string]error{
			`create configmaps "a" in namespace "web": the object says that it is in namespace "db"`: errorOf(maps.Create(ctx, elsewhere, rest.CreateOptions{})),
			"the object is nil":      errorOf(maps.Update(ctx, nil, rest.UpdateOptions{})),
			"the subresource":        errorOf(maps.Patch(ctx, "a", types.MergePatchType, nil, rest.PatchOptions{}, "..")),
			"call Watch":             errorOf(maps.List(ctx, rest.ListOptions{Watch: true})),
			"no namespace was given": maps.Namespace("").DeleteCollection(ctx, rest.DeleteOptions{}, rest.ListOptions{}),
			"would delete every":     maps.DeleteCollection(ctx, rest.DeleteOptions{}, rest.ListOptions{ShardSelector: "x"}),
			"would erase the rest":   errorOf(metadata.Update(ctx, &metav1.PartialObjectMetadata{ObjectMeta: named("a")}, rest.UpdateOptions{})),
			"cluster-scoped":         typed.For[*corev1.Node](client, corev1client.NodeResource).Namespace("web").DeleteCollection(ctx, rest.DeleteOptions{}, rest.ListOptions{}),
		} {
			require.ErrorContains(t, err, want)
		}
		time.Sleep(time.Minute)
	})
}

func TestANameStaysTextInThePath(t *testing.T) {
	onScript(t, func(t *testing.T, server *scripted.Server, maps typed.Client[*corev1.ConfigMap]) {
		go maps.Get(t.Context(), "a b?watch=1#c", rest.GetOptions{}) //nolint:errcheck // only the request matters
		call := server.Next()
		require.Equal(t, "/api/v1/namespaces/web/configmaps/a b?watch=1#c", call.URL.Path)
		require.Empty(t, call.Query)
	})
}

func TestABadReplyIsAnErrorAndNeverAnObject(t *testing.T) {
	for _, c := range []struct {
		code                    int
		contentType, body, want string
	}{
		{200, "text/html", "<html>Sign in</html>", "proxy or login page"},
		{502, "text/html", "<html><title>Bad Gateway</title></html>", "Bad Gateway"},
		{200, "application/json", `{"kind":"ConfigMap","metadata":{"name":"a"},"data":{"k"`, "unexpected EOF"},
		{200, "application/json", `{"kind":"ConfigMap","metadata":{"name":"a"},"data":7}`, "/data"},
		{200, "application/json", `{"kind":"Secret","metadata":{"name":"a"}}`, "is a Secret, not a ConfigMap"},
		{200, "application/json", `{"kind":"Status","status":"Success"}`, "Status in place of the object"},
		{200, "application/json", `{"ok":true}`, "not an API object"},
		{200, "application/json", `null`, "not an API object"},
		{200, "application/json", ``, "EOF"},
		{200, rest.ContentTypeProtobuf, "k8s\x00\x12\x09\x0a\x03", "corrupt"},
		{200, rest.ContentTypeYAML, "a: [", "corrupt"},
	} {
		onScript(t, func(t *testing.T, server *scripted.Server, maps typed.Client[*corev1.ConfigMap]) {
			go func() {
				for range 2 {
					reply := server.Next().Open(c.code, c.contentType)
					_, _ = io.WriteString(reply, c.body)
					reply.End()
				}
			}()
			cm, err := maps.Get(t.Context(), "a", rest.GetOptions{})
			require.ErrorContains(t, err, c.want)
			require.Nil(t, cm)
			list, err := maps.List(t.Context(), rest.ListOptions{})
			require.ErrorContains(t, err, "list configmaps", c.body)
			require.Nil(t, list)
		})
	}
}

func TestAnEndlessReplyIsCutOff(t *testing.T) {
	onScript(t, func(t *testing.T, server *scripted.Server, maps typed.Client[*corev1.ConfigMap]) {
		go func() {
			for _, start := range []string{`{"data":{"k":"`, `{"items":[{"data":{"k":"`, `{"type":"ADDED","object":{"data":{"k":"`} {
				reply, more := server.Next().Open(http.StatusOK, "application/json"), strings.Repeat("x", 1<<20)
				for _, err := io.WriteString(reply, start); err == nil; _, err = io.WriteString(reply, more) {
					continue
				}
			}
		}()
		require.ErrorIs(t, errorOf(maps.Get(t.Context(), "a", rest.GetOptions{})), rest.ErrTooLarge)
		require.ErrorIs(t, errorOf(maps.List(t.Context(), rest.ListOptions{})), rest.ErrTooLarge)
		seen, err := drain(t, maps, rest.ListOptions{})
		require.ErrorIs(t, err, rest.ErrTooLarge)
		require.Empty(t, seen)
	})
}

func TestAnExpiredPageNeverMixesSnapshots(t *testing.T) {
	expire := func(server *scripted.Server) {
		server.NextList(metav1.ListMeta{ResourceVersion: "1", Continue: "more"}, scripted.Object("old", "1", "1"))
		server.Next().Fail(apierrors.NewResourceExpired("too old"))
	}
	onScript(t, func(t *testing.T, server *scripted.Server, maps typed.Client[*corev1.ConfigMap]) {
		go func() {
			expire(server)
			server.NextList(scripted.At("2"), scripted.Object("new", "2", "2"))
			for range 1 + 4 {
				expire(server)
			}
		}()
		list, err := maps.List(t.Context(), rest.ListOptions{})
		require.NoError(t, err)
		require.Len(t, list.Items, 1)
		require.Equal(t, "new", list.Items[0].Name)

		var errs []error
		for _, err := range maps.All(t.Context(), rest.ListOptions{}) {
			errs = append(errs, err)
		}
		require.True(t, len(errs) == 2 && errs[0] == nil && apierrors.IsResourceExpired(errs[1]), "%v", errs)
		require.True(t, apierrors.IsResourceExpired(errorOf(maps.List(t.Context(), rest.ListOptions{}))), "restarts are bounded")
	})
}

func TestAllGoesOnPastAnObjectThatDoesNotDecode(t *testing.T) {
	onScript(t, func(t *testing.T, server *scripted.Server, maps typed.Client[*corev1.ConfigMap]) {
		go server.NextList(scripted.At("2"), scripted.Undecodable("bad", "1", "1"), scripted.Object("good", "2", "2"))
		var errs []error
		for _, err := range maps.All(t.Context(), rest.ListOptions{}) {
			errs = append(errs, err)
		}
		require.Len(t, errs, 2)
		require.ErrorContains(t, errs[0], `"web/bad"`)
		require.NoError(t, errs[1])
	})
}
