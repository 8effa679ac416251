package prune

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

func TestZeroPathsAreSentAnyway(t *testing.T) {
	pod := &corev1.PodSpec{Containers: []corev1.Container{{}, {}}}
	for path, want := range map[string]string{
		"hostNetwork":               `{"containers":[{},{}],"hostNetwork":false}`,
		"priority":                  `{"containers":[{},{}],"priority":0}`,
		"tolerations":               `{"containers":[{},{}],"tolerations":[]}`,
		"nodeSelector":              `{"containers":[{},{}],"nodeSelector":{}}`,
		"securityContext.runAsUser": `{"containers":[{},{}],"securityContext":{"runAsUser":0}}`,
		"containers.resources":      `{"containers":[{"resources":{}},{"resources":{}}]}`,
		"containers[*].tty":         `{"containers":[{"tty":false},{"tty":false}]}`,
		"containers[1].tty":         `{"containers":[{},{"tty":false}]}`,
		"volumes.name":              `{"containers":[{},{}]}`,
	} {
		assert.JSONEq(t, want, pruned(t, pod, ZeroValues, path), path)
	}
	assert.JSONEq(t, `{"required":0,"byName":{"a.b":{"required":0,"optional":false},"c":{"required":0}}}`,
		pruned(t, &custom{ByName: map[string]*custom{"a.b": {}, "c": {}}}, Tags, "byName[a.b].optional"))
}

func TestAFaultyPathIsRefused(t *testing.T) {
	for path, want := range map[string]string{
		"":                  "empty",
		"HostNetwork":       `no field with the JSON name "HostNetwork"`,
		"hostNetwork.deep":  `"deep"`,
		"containers[a].tty": "not the index",
		"containers[0.tty":  "not closed",
	} {
		_, err := Of(&corev1.PodSpec{}, ZeroValues, []string{path}, nil)
		assert.ErrorContains(t, err, want, path)
		_, err = Of(&corev1.PodSpec{}, ZeroValues, nil, []string{path})
		assert.ErrorContains(t, err, want, path)
	}
}
