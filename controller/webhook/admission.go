package webhook

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/controller/webhook/internal/patch"
	"github.com/kubeskiff/skiff/internal/codec"
)

// An admitFunc is a registered function, without its Go type. A defaulter
// returns a JSON Patch, or nil if it changed nothing.
type admitFunc func(ctx context.Context, request *admissionv1.AdmissionRequest) (jsonPatch []byte, err error)

// Default registers a function that changes objects as they are created or
// updated. An error refuses the request, as in [Validate].
//
// The API server is sent only what the function changed, so fields that T lacks
// stay, as does the spelling of each value. If a change to a list leaves it
// unclear which item should keep such a field, the request is refused.
//
// Default panics if the resource already has such a function.
func Default[T typed.Object](h *Hooks, r typed.Resource, setDefaults func(ctx context.Context, obj T) error) {
	h.register(mutate, r, func(route *route) {
		if len(route.onWrite) > 0 {
			panic(fmt.Sprintf("webhook: Default is called twice for %s", r.GroupVersionKind()))
		}
		route.onWrite = append(route.onWrite, func(ctx context.Context, request *admissionv1.AdmissionRequest) ([]byte, error) {
			obj, err := decode[T](request.Object.Raw, r, "object")
			if err != nil {
				return nil, err
			}
			var refused error
			jsonPatch, err := patch.Record(request.Object.Raw, r.Group, obj, func() error {
				defer codec.SetKind(obj, r.GroupVersionKind()) // the function may assign the whole struct
				refused = setDefaults(ctx, obj)
				return refused
			})
			if err != nil && refused == nil {
				err = failure(http.StatusInternalServerError, metav1.StatusReasonInternalError, "write the defaulter's patch: "+err.Error())
			}
			return jsonPatch, err
		})
	})
}

// Validate registers a function that accepts or refuses creates and updates.
// For a create, old is nil. A resource's functions run in the order of
// registration, until one refuses.
//
// An error is the refusal. Errors from package field, alone, joined or from
// ErrorList.ToAggregate, become a 422 that lists each field. One from apierrors
// keeps its status, and any other is a 403 with its text. So is a wrapped
// NotFound, AlreadyExists or Unauthorized, as from a call that the function made.
func Validate[T typed.Object](h *Hooks, r typed.Resource, check func(ctx context.Context, old, obj T) error) {
	h.register(validate, r, func(route *route) {
		route.onWrite = append(route.onWrite, func(ctx context.Context, request *admissionv1.AdmissionRequest) ([]byte, error) {
			var old T
			obj, err := decode[T](request.Object.Raw, r, "object")
			if err == nil && request.Operation == admissionv1.Update {
				old, err = decode[T](request.OldObject.Raw, r, "oldObject")
			}
			if err != nil {
				return nil, err
			}
			return nil, check(ctx, old, obj)
		})
	})
}

// ValidateDelete registers a function that accepts or refuses deletes, as
// [Validate] does writes. The two share a path.
func ValidateDelete[T typed.Object](h *Hooks, r typed.Resource, check func(ctx context.Context, obj T) error) {
	h.register(validate, r, func(route *route) {
		route.onDelete = append(route.onDelete, func(ctx context.Context, request *admissionv1.AdmissionRequest) ([]byte, error) {
			obj, err := decode[T](request.OldObject.Raw, r, "oldObject")
			if err != nil {
				return nil, err
			}
			return nil, check(ctx, obj)
		})
	})
}

// decode reads an object of r's kind, which a review holds under the given name.
func decode[T typed.Object](data []byte, r typed.Resource, name string) (T, error) {
	obj := reflect.New(reflect.TypeFor[T]().Elem()).Interface().(T)
	if len(data) == 0 {
		return obj, apierrors.NewBadRequest("the review has no " + name)
	}
	// A hook may hand the object on to an Update, which must keep the fields that T lacks.
	if err := codec.TypeOf(reflect.TypeFor[T]()).Read(codec.Wire{Data: data, Unstored: true}, obj); err != nil {
		return obj, apierrors.NewBadRequest(fmt.Sprintf("the %s cannot be read as a %s: %v", name, r.Kind, err))
	}
	return obj, checkKind(obj.GetObjectKind().GroupVersionKind(), r)
}

func checkKind(got schema.GroupVersionKind, r typed.Resource) error {
	if want := r.GroupVersionKind(); got != want {
		return apierrors.NewBadRequest(fmt.Sprintf("this webhook is for the kind %s in %s, not %.100q in %.100q; check the rules that call it",
			want.Kind, want.GroupVersion(), got.Kind, got.GroupVersion()))
	}
	return nil
}

func (h *Hooks) serveAdmission(w http.ResponseWriter, r *http.Request) {
	arrived := time.Now()
	var review admissionv1.AdmissionReview
	err := readReview(w, r, maxAdmissionBytes, &review, &review.TypeMeta, admissionv1.GroupName, "AdmissionReview")
	if err == nil && (review.Request == nil || review.Request.UID == "") {
		err = apierrors.NewBadRequest("the AdmissionReview has no request, or that has no uid")
	}
	if err != nil {
		// Without a uid no answer counts, so HTTP's status tells too.
		status := refusal(err, &admissionv1.AdmissionRequest{})
		review = admissionv1.AdmissionReview{Response: &admissionv1.AdmissionResponse{Result: status}}
		review.SetGroupVersionKind(admissionv1.SchemeGroupVersion.WithKind("AdmissionReview"))
		writeReview(w, status.Code, &review)
		return
	}

	call, path := &call{request: review.Request}, r.URL.Path
	response := &admissionv1.AdmissionResponse{UID: call.request.UID}
	jsonPatch, err := guard(r, arrived, func(ctx context.Context) ([]byte, error) {
		jsonPatch, err := h.admit(context.WithValue(ctx, callKey{}, call), path, call.request)
		if err != nil { // reading it runs the program's code too, so that is guarded
			return nil, &apierrors.StatusError{ErrStatus: *refusal(err, call.request)}
		}
		return jsonPatch, nil
	})
	response.Allowed, response.Warnings = err == nil, call.warned()
	if err != nil {
		response.Result = refusal(err, call.request)
	} else if jsonPatch != nil {
		response.Patch, response.PatchType = jsonPatch, new(admissionv1.PatchTypeJSONPatch)
	}
	writeReview(w, http.StatusOK, &admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response})
}

// admit runs the functions that a path has for the request's operation.
func (h *Hooks) admit(ctx context.Context, path string, request *admissionv1.AdmissionRequest) (jsonPatch []byte, err error) {
	h.mu.RLock()
	route, known := h.routes[path]
	h.mu.RUnlock()
	if !known {
		// A client would take a 404 to mean that its object is gone.
		return nil, failure(http.StatusInternalServerError, metav1.StatusReasonInternalError, fmt.Sprintf("no webhook is registered at %.200q", path))
	}
	if err := checkKind(schema.GroupVersionKind(request.Kind), route.resource); err != nil {
		return nil, err
	}
	var functions []admitFunc
	switch request.Operation {
	case admissionv1.Create, admissionv1.Update:
		functions = route.onWrite
	case admissionv1.Delete:
		functions = route.onDelete
	default:
		return nil, apierrors.NewBadRequest(fmt.Sprintf("this webhook does not take the operation %.100q", request.Operation))
	}
	for _, function := range functions {
		jsonPatch, err = function(ctx, request)
		if err != nil {
			return nil, err
		}
	}
	return jsonPatch, nil
}
