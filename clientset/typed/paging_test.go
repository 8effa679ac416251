package typed_test

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset/typed"
	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/internal/testing/scripted"
	"github.com/kubeskiff/skiff/rest"
)

func TestASlowCallerOfAllOutlastsTheServersTimeout(t *testing.T) {
	onScript(t, func(t *testing.T, server *scripted.Server, maps typed.Client[*corev1.ConfigMap]) {
		const count = 500
		go func() {
			reply := server.Next().Stream()
			defer time.AfterFunc(time.Minute, reply.Break).Stop()
			defer reply.End()
			text, separator := strings.Repeat("x", 100<<10), `{"items":[`
			for i := range count {
				fmt.Fprintf(reply, `%s{"metadata":{"name":"%d"},"data":{"a":"%s"}}`, separator, i, text)
				separator = ","
			}
			fmt.Fprint(reply, `]}`)
		}()
		seen := 0
		for obj, err := range maps.All(t.Context(), rest.ListOptions{}) {
			require.NoError(t, err)
			require.Equal(t, fmt.Sprint(seen), obj.Name)
			seen++
			time.Sleep(250 * time.Millisecond)
		}
		require.Equal(t, count, seen)
	})
}

func TestLeavingAllEarlyStopsReadingAhead(t *testing.T) {
	onScript(t, func(t *testing.T, server *scripted.Server, maps typed.Client[*corev1.ConfigMap]) {
		go func() { fmt.Fprint(server.Next().Stream(), `{"items":[{"metadata":{"name":"a"}},`) }()
		for _, err := range maps.All(t.Context(), rest.ListOptions{}) {
			require.NoError(t, err)
			time.Sleep(time.Second)
			break // synctest fails the test if a goroutine stays
		}
	})
}

func TestContinueTokensThatGoInACircleAreAnError(t *testing.T) {
	onScript(t, func(t *testing.T, server *scripted.Server, maps typed.Client[*corev1.ConfigMap]) {
		go func() {
			for _, token := range []string{"a", "b", "a"} {
				server.NextList(metav1.ListMeta{Continue: token})
			}
		}()
		require.ErrorContains(t, errorOf(maps.List(t.Context(), rest.ListOptions{})), "the same continue token twice")
	})
}

func TestTheLargestMaxObjectBytesIsNoLimit(t *testing.T) {
	for _, contentType := range []string{rest.ContentTypeJSON, rest.ContentTypeYAML, rest.ContentTypeProtobuf} {
		cfg := clustertest.Config(t)
		cfg.MaxObjectBytes, cfg.ContentType = math.MaxInt, contentType
		namespaces := corev1client.New(clustertest.ClientFor(t, cfg)).Namespaces()
		require.NoError(t, errorOf(namespaces.Get(t.Context(), "kube-system", rest.GetOptions{})))
		require.NoError(t, errorOf(namespaces.List(t.Context(), rest.ListOptions{})))
	}
}

func TestWithoutALimitAFalseSizeTakesNoMemory(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", rest.ContentTypeProtobuf)
		fmt.Fprint(w, "k8s\x00\x0a\xff\xff\xff\xff\xff\xff\xff\xff\x7f")
	}))
	defer server.Close()
	client := clustertest.ClientFor(t, &rest.Config{Host: server.URL, MaxObjectBytes: math.MaxInt})
	require.ErrorContains(t, errorOf(corev1client.New(client).Namespaces().List(t.Context(), rest.ListOptions{})), "unexpected EOF")
}
