package listwatch_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

// gateway answers every request with a 404 of its own.
type gateway string

func (g gateway) RoundTrip(*http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	http.Error(reply, string(g), http.StatusNotFound)
	return reply.Result(), nil
}

func TestWaitGoneDoesNotBelieveAGateway(t *testing.T) {
	for _, page := range []gateway{"<html><h1>Not Found</h1></html>", "404 page not found", `{"message":"no route"}`} {
		for _, group := range []string{"", "example.com"} {
			synctest.Test(t, func(t *testing.T) {
				client := clustertest.ClientFor(t, &rest.Config{Host: "https://cluster.test", Transport: page})
				things := typed.For[*corev1.ConfigMap](client, typed.Resource{Group: group, Version: "v1", Kind: "Thing", Plural: "things"})
				require.ErrorContains(t, things.WaitGone(t.Context(), "desk", "1234"), "404")
			})
		}
	}
}

func TestWaitGoneDoesNotTakeARetiredVersionForTheObjectsEnd(t *testing.T) {
	t.Parallel()
	clustertest.InstallCRD(t, clustertest.Config(t), fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: movers.moved.example.com}, spec: {group: moved.example.com, scope: Cluster, names: {kind: Mover, plural: movers},
  versions: [{name: v2, served: true, storage: true, %s}, {name: v1, served: false, storage: false, %[1]s}]}}`, "schema: {openAPIV3Schema: {type: object}}"))
	cfg, err := clustertest.Cluster(t).User("reader-of-no-crds", "system:authenticated")
	require.NoError(t, err)
	client := clustertest.Client(t)
	_, err = client.Read(t.Context(), rest.Request{Method: http.MethodPost, Path: "/apis/rbac.authorization.k8s.io/v1/clusterroles",
		Body: []byte(`{"metadata":{"name":"movers"},"rules":[{"apiGroups":["moved.example.com"],"resources":["*"],"verbs":["*"]}]}`)})
	require.NoError(t, err)
	_, err = client.Read(t.Context(), rest.Request{Method: http.MethodPost, Path: "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
		Body: []byte(`{"metadata":{"name":"movers"},"roleRef":{"kind":"ClusterRole","name":"movers"},"subjects":[{"kind":"User","name":"reader-of-no-crds"}]}`)})
	require.NoError(t, err)

	movers := typed.For[*corev1.ConfigMap](clustertest.ClientFor(t, cfg), typed.Resource{Group: "moved.example.com", Version: "v1", Kind: "Mover", Plural: "movers"})
	require.Eventually(t, func() bool {
		return errors.Is(movers.WaitGone(t.Context(), "desk", "1234"), rest.ErrNotServed)
	}, time.Minute, 100*time.Millisecond)
}
