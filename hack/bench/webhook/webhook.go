// Package webhook is the benchmark's defaulting workload. It calls a handler
// directly, since both libraries leave TLS and HTTP to net/http.
package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeskiff/skiff/hack/bench/work"
	"github.com/kubeskiff/skiff/internal/testing/samples"
)

// Default is the function that both libraries serve.
func Default(_ context.Context, pod *corev1.Pod) error {
	metav1.SetMetaDataLabel(&pod.ObjectMeta, "example.com/defaulted", "true")
	for i := range pod.Spec.Containers {
		pod.Spec.Containers[i].WorkingDir = "/work"
	}
	return nil
}

// Main runs a worker, whose handler serves Default.
func Main(handler http.Handler) {
	work.Main(func(ctx context.Context, job work.Job) []work.Measure {
		return []work.Measure{
			measure(ctx, "with a patch", handler, job.Operations, true),
			measure(ctx, "with nothing to change", handler, job.Operations, false),
		}
	})
}

func measure(ctx context.Context, name string, handler http.Handler, operations int, patches bool) work.Measure {
	const distinct = 100
	var reviews [distinct][]byte
	wanted := 0 // operations in the last patch
	for i := range reviews {
		pod := samples.StoredPod("web", i, i)
		pod.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}
		pod.Status, pod.ManagedFields = corev1.PodStatus{}, pod.ManagedFields[:1] // as at its creation
		if !patches {
			work.Check(Default(ctx, pod))
		} else if i == (operations-1)%distinct {
			wanted = 1 + len(pod.Spec.Containers)
		}
		reviews[i] = work.Must(json.Marshal(admissionv1.AdmissionReview{
			TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
			Request: &admissionv1.AdmissionRequest{
				UID: pod.UID, Operation: admissionv1.Create, Namespace: pod.Namespace, Object: runtime.RawExtension{Object: pod},
				Kind: metav1.GroupVersionKind{Version: "v1", Kind: "Pod"}, Resource: metav1.GroupVersionResource{Version: "v1", Resource: "pods"},
			},
		}))
	}

	var reply *httptest.ResponseRecorder
	result := work.NewMeter().Time(name, operations, func() {
		for i := range operations {
			request := work.Must(http.NewRequestWithContext(ctx, http.MethodPost, "/mutate--v1-pod?timeout=10s", bytes.NewReader(reviews[i%distinct])))
			request.Header.Set("Content-Type", "application/json")
			reply = httptest.NewRecorder()
			handler.ServeHTTP(reply, request)
			work.Expect("admissions in a reply", bytes.Count(reply.Body.Bytes(), []byte(`"allowed":true`)), 1)
		}
	})
	var last admissionv1.AdmissionReview
	work.Check(json.Unmarshal(reply.Body.Bytes(), &last))
	work.Expect("operations in the patch", bytes.Count(last.Response.Patch, []byte(`"op"`)), wanted)
	return result
}
