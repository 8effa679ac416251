package rest

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

// Errors to test for with [errors.Is].
var (
	ErrClosed         = errors.New("the client is closed")
	ErrOutcomeUnknown = errors.New("the outcome is unknown")
	ErrTooLarge       = errors.New("the reply is too large")
	ErrNotServed      = errors.New("the server does not serve this resource; is its CRD installed?")
)

func replyError(resp *http.Response, data []byte) error {
	var status metav1.Status
	if rest, ok := bytes.CutPrefix(data, []byte("k8s\x00")); ok {
		var envelope runtime.Unknown
		if envelope.Unmarshal(rest) == nil {
			_ = status.Unmarshal(envelope.Raw)
		}
	} else {
		_ = yaml.Unmarshal(data, &status)
	}
	err := &apierrors.StatusError{ErrStatus: status}
	if status.Status != metav1.StatusFailure {
		err = apierrors.NewGenericServerResponse(resp.StatusCode, "", schema.GroupResource{}, "", string(data), 0, true)
	}
	if d := err.ErrStatus.Details; resp.StatusCode == http.StatusNotFound && (d == nil || d.Name == "") {
		return fmt.Errorf("%w (%w)", ErrNotServed, err)
	}
	return err
}
