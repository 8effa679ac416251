package webhook

import (
	"errors"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// refusal returns the status with which an error refuses a request.
func refusal(err error, request *admissionv1.AdmissionRequest) *metav1.Status {
	if errs, ok := fieldErrors(err); ok {
		kind := schema.GroupKind{Group: request.Kind.Group, Kind: request.Kind.Kind}
		return &apierrors.NewInvalid(kind, request.Name, errs).ErrStatus
	}
	status := failure(http.StatusForbidden, metav1.StatusReasonForbidden, "").ErrStatus
	var known apierrors.APIStatus
	if errors.As(err, &known) && !misleads(err) {
		status = known.Status()
	}
	status.Message = err.Error()
	return &status
}

// misleads reports whether err comes from a call that a hook made, and has a status
// that the client would take to be about its own object or credentials. A delete
// that is refused with NotFound, for one, passes for done.
func misleads(err error) bool {
	_, bare := err.(apierrors.APIStatus) // a client wraps its errors, and a hook that means one does not
	return !bare && (apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err) || apierrors.IsUnauthorized(err))
}

// fieldErrors returns the field errors that make up err, if nothing else does.
// Text that is wrapped around one would be lost, since kubectl shows only the fields.
func fieldErrors(err error) (errs field.ErrorList, ok bool) {
	var parts []error
	switch err := err.(type) { //nolint:errorlint // wrapped errors are left out on purpose
	case *field.Error:
		return field.ErrorList{err}, true
	case utilerrors.Aggregate:
		parts = err.Errors()
	case interface{ Unwrap() []error }:
		parts = err.Unwrap()
	}
	for _, part := range parts {
		more, ok := fieldErrors(part)
		if !ok {
			return nil, false
		}
		errs = append(errs, more...)
	}
	return errs, len(errs) > 0
}
