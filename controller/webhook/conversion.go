package webhook

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/codec"
)

// A conversion takes an object's JSON one step, to another version.
type conversion struct {
	to  typed.Resource
	run func(data []byte) ([]byte, error)
}

// Convert registers the conversions between two versions of a custom kind.
// Versions that have no pair of their own are converted through others, by the
// fewest steps. Each function owns its argument, and must not call the API server.
//
// The functions need not touch apiVersion, kind or metadata, which are carried
// over. Labels and annotations that they set are added. To remove one, copy the
// whole ObjectMeta and delete it there.
//
// Convert panics unless a and b are two versions of one kind that have no pair yet.
func Convert[A, B typed.Object](h *Hooks, a, b typed.Resource, aToB func(A) (B, error), bToA func(B) (A, error)) {
	checkResource(a)
	checkResource(b)
	kindA, kindB := a.GroupVersionKind(), b.GroupVersionKind()
	if kindA.GroupKind() != kindB.GroupKind() || a.Version == b.Version {
		panic(fmt.Sprintf("webhook: Convert needs two versions of one kind, not %s and %s", kindA, kindB))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if slices.ContainsFunc(h.conversions[kindA], func(c conversion) bool { return c.to.Version == b.Version }) {
		panic(fmt.Sprintf("webhook: Convert is called twice for %s and %s", kindA, kindB))
	}
	h.conversions[kindA] = append(h.conversions[kindA], newConversion(a, b, aToB))
	h.conversions[kindB] = append(h.conversions[kindB], newConversion(b, a, bToA))
}

// wholeCopyMark stands in selfLink, which servers no longer set, while a function
// runs. An applied object may have little metadata but a name and labels, so nothing
// else tells a function that copied only the name from one that removed the labels.
const wholeCopyMark = "converting"

func newConversion[In, Out typed.Object](from, to typed.Resource, convert func(In) (Out, error)) conversion {
	return conversion{to, func(data []byte) ([]byte, error) {
		in, err := decode[In](data, from, "object")
		if err != nil {
			return nil, err
		}
		in.SetSelfLink(wholeCopyMark)
		original := identityOf(in)
		out, err := convert(in)
		if err != nil {
			return nil, err
		}
		if reflect.ValueOf(out).IsNil() {
			return nil, errors.New("the function returned no object and no error")
		}
		if !reflect.DeepEqual(identityOf(out), original) { // the function did not copy the metadata
			setIdentity(out, original)
			out.SetLabels(union(in.GetLabels(), out.GetLabels()))
			out.SetAnnotations(union(in.GetAnnotations(), out.GetAnnotations()))
		}
		out.SetSelfLink("")
		codec.SetKind(out, to.GroupVersionKind())
		return codec.MarshalJSON(out)
	}}
}

// identityOf returns the metadata that a conversion may not change.
func identityOf(obj metav1.Object) *metav1.ObjectMeta {
	meta := &metav1.ObjectMeta{}
	setIdentity(meta, obj)
	return meta
}

func setIdentity(obj, from metav1.Object) {
	obj.SetName(from.GetName())
	obj.SetGenerateName(from.GetGenerateName())
	obj.SetNamespace(from.GetNamespace())
	obj.SetSelfLink(from.GetSelfLink())
	obj.SetUID(from.GetUID())
	obj.SetResourceVersion(from.GetResourceVersion())
	obj.SetGeneration(from.GetGeneration())
	obj.SetCreationTimestamp(from.GetCreationTimestamp())
	obj.SetDeletionTimestamp(from.GetDeletionTimestamp())
	obj.SetDeletionGracePeriodSeconds(from.GetDeletionGracePeriodSeconds())
	obj.SetOwnerReferences(from.GetOwnerReferences())
	obj.SetFinalizers(from.GetFinalizers())
	obj.SetManagedFields(from.GetManagedFields())
}

func union(base, over map[string]string) map[string]string {
	if len(base) == 0 {
		return over
	}
	all := maps.Clone(base)
	maps.Copy(all, over)
	return all
}

// conversionReview is the ConversionReview of apiextensions.k8s.io.
type conversionReview struct {
	metav1.TypeMeta `json:",inline"`
	Request         *conversionRequest  `json:"request,omitempty"`
	Response        *conversionResponse `json:"response,omitempty"`
}

type conversionRequest struct {
	UID               types.UID        `json:"uid"`
	DesiredAPIVersion string           `json:"desiredAPIVersion"`
	Objects           []jsontext.Value `json:"objects"`
}

type conversionResponse struct {
	UID              types.UID        `json:"uid"`
	ConvertedObjects []jsontext.Value `json:"convertedObjects,omitempty"`
	Result           metav1.Status    `json:"result"`
}

func (h *Hooks) serveConversion(w http.ResponseWriter, r *http.Request) {
	const group, kind = "apiextensions.k8s.io", "ConversionReview"
	arrived := time.Now()
	var review conversionReview
	err := readReview(w, r, maxConversionBytes, &review, &review.TypeMeta, group, kind)
	if err == nil && (review.Request == nil || review.Request.UID == "") {
		err = apierrors.NewBadRequest("the ConversionReview has no request, or that has no uid")
	}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		header := metav1.TypeMeta{APIVersion: group + "/v1", Kind: kind}
		writeReview(w, status.ErrStatus.Code, &conversionReview{TypeMeta: header, Response: &conversionResponse{Result: status.ErrStatus}})
		return
	}

	request := review.Request
	response := &conversionResponse{UID: request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	response.ConvertedObjects, err = guard(r, arrived, func(ctx context.Context) ([]jsontext.Value, error) { return h.convertAll(ctx, request) })
	if err != nil {
		response.Result = metav1.Status{Status: metav1.StatusFailure, Message: err.Error()}
	}
	writeReview(w, http.StatusOK, &conversionReview{TypeMeta: review.TypeMeta, Response: response})
}

func (h *Hooks) convertAll(ctx context.Context, request *conversionRequest) ([]jsontext.Value, error) {
	converted := make([]jsontext.Value, len(request.Objects))
	for i, data := range request.Objects {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		var head struct {
			metav1.TypeMeta `json:",inline"`
			Metadata        struct {
				Namespace string `json:"namespace"`
				Name      string `json:"name"`
			} `json:"metadata"`
		}
		if err := codec.UnmarshalJSON(data, &head); err != nil {
			return nil, fmt.Errorf("read object %d of the review: %w", i, err)
		}
		var err error
		converted[i], err = h.convert(data, head.GroupVersionKind(), schema.FromAPIVersionAndKind(request.DesiredAPIVersion, head.Kind))
		if err != nil {
			// The error goes only to the API server, since it may quote the object.
			logger(ctx).WarnContext(ctx, "conversion failed", "kind", head.Kind, "namespace", head.Metadata.Namespace, "name", head.Metadata.Name,
				"from", head.APIVersion, "to", request.DesiredAPIVersion)
			return nil, fmt.Errorf("convert %s %q in namespace %q from %s to %s: %w",
				head.Kind, head.Metadata.Name, head.Metadata.Namespace, head.APIVersion, request.DesiredAPIVersion, err)
		}
	}
	return converted, nil
}

func (h *Hooks) convert(data []byte, from, to schema.GroupVersionKind) (_ []byte, err error) {
	steps, ok := h.shortestPath(from, to)
	if !ok {
		return nil, errors.New("no registered conversions lead there")
	}
	for _, step := range steps {
		data, err = step.run(data)
		if err != nil {
			return nil, err
		}
	}
	return data, nil
}

// shortestPath searches breadth first. Of equal paths it takes the one registered first.
func (h *Hooks) shortestPath(from, to schema.GroupVersionKind) ([]conversion, bool) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	paths := map[schema.GroupVersionKind][]conversion{from: nil}
	for queue := []schema.GroupVersionKind{from}; len(queue) > 0; queue = queue[1:] {
		for _, step := range h.conversions[queue[0]] {
			next := step.to.GroupVersionKind()
			if _, seen := paths[next]; !seen {
				paths[next] = append(slices.Clip(paths[queue[0]]), step)
				queue = append(queue, next)
			}
		}
	}
	steps, found := paths[to]
	return steps, found && len(h.conversions[from]) > 0
}
