package migration

import (
	"bytes"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// mirrored selects the ConfigMaps that get a Secret.
const mirrored = "example.com/mirror"

func secretData(source *corev1.ConfigMap) map[string][]byte {
	data := map[string][]byte{}
	for key, value := range source.Data {
		data[key] = []byte(value)
	}
	return data
}

func newSecret(source *corev1.ConfigMap) *corev1.Secret {
	owner := metav1.NewControllerRef(source, corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: source.Name, OwnerReferences: []metav1.OwnerReference{*owner}},
		Data:       secretData(source),
	}
}

// needsUpdate is false for a Secret that is someone else's.
func needsUpdate(secret *corev1.Secret, source *corev1.ConfigMap) bool {
	return metav1.IsControlledBy(secret, source) && !maps.EqualFunc(secret.Data, secretData(source), bytes.Equal)
}
