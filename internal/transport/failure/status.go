package failure

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
)

// NotFound reports whether the API server itself said that an object, or its whole
// resource, is not there. apierrors.IsNotFound also holds for a gateway's 404.
func NotFound(err error) bool {
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err)
}

// Unserved is NotFound for a list. It also takes the text of the server's router
// without the server's headers, which a proxy may have dropped.
func Unserved(err error) bool { return NotFound(err) || meta.IsNoMatchError(err) }

// Absent is NotFound for a named object alone. A resource that is not served in one
// version says nothing about its objects.
func Absent(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && NotFound(status) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Name != ""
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
