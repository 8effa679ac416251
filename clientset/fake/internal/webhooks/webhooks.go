// Package webhooks is the API server's side of a webhook call. It sends the
// reviews that a real server does, to a handler in the same process.
package webhooks

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/controller/webhook"
)

// Set is the webhooks of one server. It is immutable, and the zero Set has none.
type Set struct {
	Mutating, Validating []Hook
	Converters           map[schema.GroupResource]http.Handler
}

// Plus returns a Set that also has hooks.
func (s Set) Plus(hooks *webhook.Hooks) Set {
	all := Set{slices.Clone(s.Mutating), slices.Clone(s.Validating), map[schema.GroupResource]http.Handler{}}
	maps.Copy(all.Converters, s.Converters)
	mutating, validating := hooks.Webhooks(registrationv1.WebhookClientConfig{URL: new("")})
	for _, w := range mutating {
		all.Mutating = append(all.Mutating, Hook{hooks, w.Name, *w.ClientConfig.URL, w.Rules[0]})
	}
	for _, w := range validating {
		all.Validating = append(all.Validating, Hook{hooks, w.Name, *w.ClientConfig.URL, w.Rules[0]})
	}
	for _, resource := range hooks.Converted() {
		all.Converters[resource] = hooks
	}
	return all
}

// Hook is one admission webhook, for one version of one resource.
type Hook struct {
	handler    http.Handler
	name, path string
	rule       registrationv1.RuleWithOperations
}

// Resource returns the version in which the hook takes objects.
func (h Hook) Resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: h.rule.APIGroups[0], Version: h.rule.APIVersions[0], Resource: h.rule.Resources[0]}
}

// Takes reports whether the hook is called for an operation.
func (h Hook) Takes(operation admissionv1.Operation) bool {
	return slices.Contains(h.rule.Operations, registrationv1.OperationType(operation))
}

// Call returns the hook's JSON Patch, if any, or its refusal as a client gets it.
func (h Hook) Call(ctx context.Context, request *admissionv1.AdmissionRequest, warn func(string)) ([]byte, error) {
	review := admissionv1.AdmissionReview{Request: request}
	review.SetGroupVersionKind(admissionv1.SchemeGroupVersion.WithKind("AdmissionReview"))
	var reply admissionv1.AdmissionReview
	if err := exchange(ctx, h.handler, h.path+"?timeout=10s", review, &reply); err != nil {
		return nil, apierrors.NewInternalError(fmt.Errorf("failed calling webhook %q: %w", h.name, err))
	}
	for _, warning := range reply.Response.Warnings {
		warn(warning)
	}
	if reply.Response.Allowed {
		return reply.Response.Patch, nil
	}
	status := *reply.Response.Result
	status.Code = max(status.Code, http.StatusBadRequest)
	status.Message = fmt.Sprintf("admission webhook %q denied the request: %s", h.name, cmp.Or(status.Message, string(status.Reason)))
	return nil, &apierrors.StatusError{ErrStatus: status}
}

// Convert returns obj's JSON in another version.
func Convert(converter http.Handler, obj *unstructured.Unstructured, to schema.GroupVersion) ([]byte, error) {
	review := map[string]any{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview",
		"request": map[string]any{"uid": "conversion", "desiredAPIVersion": to.String(), "objects": []any{obj.Object}},
	}
	var reply struct {
		Response struct {
			ConvertedObjects []json.RawMessage
			Result           metav1.Status
		}
	}
	if err := exchange(context.Background(), converter, "/convert", review, &reply); err != nil {
		return nil, err
	}
	if result := reply.Response.Result; result.Status != metav1.StatusSuccess {
		return nil, fmt.Errorf("conversion webhook for %v failed: %s", obj.GroupVersionKind(), result.Message)
	}
	return reply.Response.ConvertedObjects[0], nil
}

func exchange(ctx context.Context, handler http.Handler, path string, review, reply any) error {
	body, err := json.Marshal(review)
	if err != nil {
		return err
	}
	request, recorder := httptest.NewRequestWithContext(ctx, http.MethodPost, path, bytes.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Content-Type", runtime.ContentTypeJSON)
	handler.ServeHTTP(recorder, request)
	if recorder.Code != http.StatusOK {
		return fmt.Errorf("it answered %d: %s", recorder.Code, recorder.Body)
	}
	return json.Unmarshal(recorder.Body.Bytes(), reply)
}
