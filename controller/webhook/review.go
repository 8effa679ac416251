package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"mime"
	"net/http"
	"runtime"
	"runtime/debug"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/codec"
)

const (
	// An AdmissionReview holds two objects, each of up to 3 MiB in protobuf. A
	// ConversionReview can hold a whole list.
	maxAdmissionBytes  = 16 << 20
	maxConversionBytes = 256 << 20

	// maxTimeout is the longest that an API server waits for a webhook.
	maxTimeout = 30 * time.Second
)

// readReview decodes the request's body into review, and checks that header, a
// part of it, then names a version of the given kind.
func readReview(w http.ResponseWriter, r *http.Request, limit int64, review any, header *metav1.TypeMeta, group, kind string) error {
	tooLarge := func() error {
		return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("the limit for one %s is %d MiB", kind, limit>>20))
	}
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	switch {
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		return failure(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed, "a review must be sent with POST")
	case mediaType != codec.MediaJSON:
		return failure(http.StatusUnsupportedMediaType, metav1.StatusReasonUnsupportedMediaType, "a review must have the Content-Type "+codec.MediaJSON)
	case r.ContentLength > limit:
		return tooLarge()
	}

	var body bytes.Buffer
	body.Grow(int(min(r.ContentLength, 1<<20)) + bytes.MinRead) // a stated length is trusted only so far
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, limit))
	if _, exceeded := errors.AsType[*http.MaxBytesError](err); exceeded {
		return tooLarge()
	}
	if err == nil {
		err = codec.UnmarshalJSON(body.Bytes(), review)
	}
	if err != nil {
		return apierrors.NewBadRequest(fmt.Sprintf("read the %s: %v", kind, err))
	}
	if header.Kind != kind || header.APIVersion != group+"/v1" && header.APIVersion != group+"/v1beta1" {
		return apierrors.NewBadRequest(fmt.Sprintf("this path takes the kind %s in %s/v1, not %.100q in %.100q", kind, group, header.Kind, header.APIVersion))
	}
	return nil
}

func writeReview(w http.ResponseWriter, code int32, review any) {
	data, err := codec.MarshalJSON(review)
	if err != nil {
		http.Error(w, "write the review: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", codec.MediaJSON)
	w.WriteHeader(int(code))
	_, _ = w.Write(data) // fails only if the API server has gone
}

func failure(code int32, reason metav1.StatusReason, message string) *apierrors.StatusError {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message}}
}

// guard runs the hooks of one request, and turns a panic or a delay into an
// error. It gives up a little before the API server would, because under
// failurePolicy Ignore a webhook that does not answer has admitted the request.
// The time that it took to read the review counts, as it does for the API server.
func guard[R any](r *http.Request, arrived time.Time, run func(context.Context) (R, error)) (R, error) {
	timeout, err := time.ParseDuration(r.URL.Query().Get("timeout"))
	if err != nil || timeout <= 0 || timeout > maxTimeout {
		timeout = maxTimeout
	}
	timeout -= min(timeout/5, 500*time.Millisecond)
	ctx, cancel := context.WithDeadline(r.Context(), arrived.Add(timeout))
	defer cancel()

	type outcome struct {
		result R
		err    error
	}
	done, path := make(chan outcome, 1), r.URL.Path
	go func() {
		out := outcome{err: errPanicked}
		defer func() {
			if value := recover(); value != nil {
				logger(ctx).ErrorContext(ctx, "webhook panicked", "path", path, "panic", describePanic(value), "stack", string(debug.Stack()))
			}
			done <- out
		}()
		out.result, out.err = run(ctx)
	}()
	select {
	case out := <-done:
		if ctx.Err() == nil {
			return out.result, out.err
		}
	case <-ctx.Done():
	}
	var none R
	if r.Context().Err() != nil {
		return none, failure(http.StatusGatewayTimeout, metav1.StatusReasonTimeout, "the request ended before the webhook finished")
	}
	logger(ctx).WarnContext(ctx, "webhook timed out", "path", path, "after", timeout)
	return none, failure(http.StatusGatewayTimeout, metav1.StatusReasonTimeout, fmt.Sprintf("the webhook did not finish in %s", timeout))
}

var errPanicked = failure(http.StatusInternalServerError, metav1.StatusReasonInternalError, "the webhook panicked; its log has the stack")

// describePanic gives only the type of a program's own value, which may quote an object.
func describePanic(value any) string {
	if err, ok := value.(runtime.Error); ok {
		return err.Error()
	}
	return fmt.Sprintf("a value of type %T", value)
}

type loggerKey struct{}

// logger returns the logger of the Serve that took a request.
func logger(ctx context.Context) *slog.Logger {
	if log, ok := ctx.Value(loggerKey{}).(*slog.Logger); ok {
		return log
	}
	return slog.Default()
}
