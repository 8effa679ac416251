package rest

import (
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestStreamOptionsHaveEveryFieldOfTheirTwins(t *testing.T) {
	for ours, twin := range map[reflect.Type]reflect.Type{
		reflect.TypeFor[LogOptions]():    reflect.TypeFor[corev1.PodLogOptions](),
		reflect.TypeFor[ExecOptions]():   reflect.TypeFor[corev1.PodExecOptions](),
		reflect.TypeFor[AttachOptions](): reflect.TypeFor[corev1.PodAttachOptions](),
	} {
		for field := range twin.Fields() {
			_, found := ours.FieldByName(field.Name)
			require.True(t, found || field.Anonymous, "%v lacks %s", ours, field.Name)
		}
	}
}

func TestLogOptionsAreAllSent(t *testing.T) {
	query := LogOptions{
		Container: "a&b", Follow: true, Previous: true, SinceSeconds: new(int64(1)), Timestamps: true,
		SinceTime: &metav1.Time{Time: time.Date(2026, 1, 1, 2, 0, 0, 0, time.FixedZone("", 3600))},
		TailLines: new(int64(0)), LimitBytes: new(int64(2)), InsecureSkipTLSVerifyBackend: true, Stream: new("Stderr"), Pretty: true,
	}.Query()
	require.Equal(t, "container=a%26b&follow=true&insecureSkipTLSVerifyBackend=true&limitBytes=2&pretty=true&previous=true"+
		"&sinceSeconds=1&sinceTime=2026-01-01T01%3A00%3A00Z&stream=Stderr&tailLines=0&timestamps=true", query.Encode())
	require.Empty(t, LogOptions{}.Query())
}
