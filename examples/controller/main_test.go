package main

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/rest"
)

func TestALabelledConfigMapKeepsAPassword(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cs := fake.NewClientset(t,
			&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{"example.com/password": "yes"}}},
			&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "other"}})
		go func() { assert.NoError(t, passwords(t.Context(), cs, "default").Run(t.Context())) }()

		secrets := cs.CoreV1().Secrets("default")
		password := func() string {
			synctest.Wait()
			list, err := secrets.List(t.Context(), rest.ListOptions{})
			require.NoError(t, err)
			require.Len(t, list.Items, 1)
			require.Equal(t, "shop", metav1.GetControllerOf(&list.Items[0]).Name)
			return string(list.Items[0].Data["password"])
		}
		first := password()
		require.NoError(t, secrets.Delete(t.Context(), "shop", rest.DeleteOptions{}))
		assert.NotEqual(t, first, password())
	})
}
