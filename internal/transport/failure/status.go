package failure

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Absent reports whether the API server itself said that a named object does
// not exist. apierrors.IsNotFound also holds for a gateway's 404, and for a
// resource that is not served, neither of which says anything about the object.
func Absent(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(status) && !apierrors.IsUnexpectedServerError(status) &&
		status.ErrStatus.Details != nil && status.ErrStatus.Details.Name != ""
}

// Forbidden reports whether the API server itself, and not a gateway, forbade a request.
func Forbidden(err error) bool {
	return apierrors.IsForbidden(err) && !apierrors.IsUnexpectedServerError(err)
}

// WithStatus returns err in a form for which err.(apierrors.APIStatus) holds, if
// it wraps a Status. Code written for client-go relies on that assertion.
func WithStatus(err error) error {
	if _, holds := err.(apierrors.APIStatus); holds || err == nil {
		return err
	}
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return err
	}
	return &statusError{err, status}
}

type statusError struct {
	error
	apierrors.APIStatus
}

func (e *statusError) Unwrap() error { return e.error }

// Also returns err with its text unchanged, but so that errors.Is and errors.As
// also find mark.
func Also(err, mark error) error { return &markedError{err, mark} }

type markedError struct {
	error
	mark error
}

func (e *markedError) Unwrap() []error { return []error{e.error, e.mark} }
