package controller_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/controller"
)

func TestSetOwner(t *testing.T) {
	owner := func(namespace string, uid types.UID) *corev1.Pod {
		return &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "web", UID: uid}}
	}
	child := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "a", OwnerReferences: []metav1.OwnerReference{{UID: "1"}, {UID: "other"}}}}
	assert.Empty(t, controller.OwnerUID(child))
	assert.ErrorContains(t, controller.SetOwner(child, &corev1.Pod{}), "lacks its kind or UID")
	assert.ErrorContains(t, controller.SetOwner(child, owner("b", "1")), `namespaces "b" and "a"`)

	for range 2 {
		require.NoError(t, controller.SetOwner(child, owner("a", "1")))
	}
	assert.ErrorContains(t, controller.SetOwner(child, owner("a", "2")), `controlled by Pod "web" with UID 1`)
	assert.Equal(t, []metav1.OwnerReference{
		{APIVersion: "v1", Kind: "Pod", Name: "web", UID: "1", Controller: new(true), BlockOwnerDeletion: new(true)}, {UID: "other"},
	}, child.OwnerReferences)
	assert.Equal(t, []types.UID{"1"}, controller.OwnerUID(child))
}
