package controller_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	coreclient "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestAGateways404DoesNotCountAsAFinalizerRemoved(t *testing.T) {
	gateway := httptest.NewServer(http.NotFoundHandler())
	defer gateway.Close()
	configMaps := coreclient.New(clustertest.ClientFor(t, &rest.Config{Host: gateway.URL})).ConfigMaps("web")
	obj := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "web", Name: "a", ResourceVersion: "1", Finalizers: []string{"example.com/keep"}}}
	require.ErrorContains(t, controller.RemoveFinalizer(t.Context(), configMaps, obj, "example.com/keep"), "404")
}
