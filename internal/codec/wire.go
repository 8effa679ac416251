package codec

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubeskiff/skiff/internal/codec/pb"
)

// The media types that API servers speak.
const (
	MediaJSON     = "application/json"
	MediaYAML     = "application/yaml"
	MediaProtobuf = "application/vnd.kubernetes.protobuf"
)

var (
	// ErrTooLarge means that an object crossed the size limit.
	ErrTooLarge = errors.New("the reply is larger than the limit for one object")
	// ErrCorrupt means that a reply is not what its content type promises, so
	// reading it again would not help.
	ErrCorrupt = errors.New("the reply is corrupt")
)

// TooLarge returns ErrTooLarge with the limit and how to raise it.
func TooLarge(limit int) error {
	return fmt.Errorf("%w, %d bytes; raise Config.MaxObjectBytes if it is genuine", ErrTooLarge, limit)
}

func corrupt(cause error) error { return fmt.Errorf("%w: %w", ErrCorrupt, cause) }

// Wire is one encoded object, without any envelope.
type Wire struct {
	Data     []byte
	Protobuf bool // otherwise JSON
	// Lasting promises that Data never changes, so that long strings may point into it.
	Lasting bool
	// Unstored says that the server may hold something else under this
	// resourceVersion, as after a dry run or during admission.
	Unstored bool
}

// mediaType returns which of the three encodings a Content-Type header names.
func mediaType(contentType string) (string, error) {
	media, _, _ := strings.Cut(contentType, ";")
	switch media = strings.ToLower(strings.TrimSpace(media)); media {
	case MediaJSON, MediaYAML, MediaProtobuf:
		return media, nil
	}
	return "", corrupt(fmt.Errorf("its content type is %q, which no API server sends; is a proxy or login page in the way?", contentType))
}

// Unwrap returns the object that is the whole body of a reply. Its kind is
// returned too where an envelope states it.
func Unwrap(contentType string, body []byte) (w Wire, kind string, err error) {
	switch media, err := mediaType(contentType); {
	case err != nil:
		return Wire{}, "", err
	case media == MediaProtobuf:
		return openEnvelope(body)
	case media == MediaYAML:
		body, err = yaml.YAMLToJSON(body)
		if err != nil {
			return Wire{}, "", corrupt(errors.New("it is not valid YAML"))
		}
	}
	return Wire{Data: body}, "", nil
}

// A protobuf object travels as this prefix and a runtime.Unknown.
const (
	envelopePrefix = "k8s\x00"

	envelopeTypeMeta, envelopeRaw    = 1, 2
	typeMetaAPIVersion, typeMetaKind = 1, 2
)

var errNoPrefix = errors.New("it lacks the protobuf prefix")

func openEnvelope(data []byte) (w Wire, kind string, err error) {
	data, ok := bytes.CutPrefix(data, []byte(envelopePrefix))
	if !ok {
		return Wire{}, "", corrupt(errNoPrefix)
	}
	raw, err := pb.Lookup(data, envelopeRaw)
	if err != nil {
		return Wire{}, "", corrupt(err)
	}
	if raw == nil {
		return Wire{}, "", corrupt(errors.New("its protobuf envelope is empty"))
	}
	typeMeta, _ := pb.Lookup(data, envelopeTypeMeta)
	kind, err = kindOf(typeMeta)
	return Wire{Data: raw, Protobuf: true}, kind, err
}

func kindOf(typeMeta []byte) (string, error) {
	kind, err := pb.Lookup(typeMeta, typeMetaKind)
	if err != nil {
		return "", corrupt(err)
	}
	return string(kind), nil
}

// newEnvelope returns a whole protobuf body and, within it, the place for an
// object of the given size.
func newEnvelope(apiVersion, kind string, size int) (body, object []byte) {
	typeMeta := pb.AppendField(pb.AppendField(nil, typeMetaAPIVersion, apiVersion), typeMetaKind, kind)
	body = append(make([]byte, 0, len(typeMeta)+size+32), envelopePrefix...)
	body = pb.AppendHeader(pb.AppendField(body, envelopeTypeMeta, typeMeta), envelopeRaw, size)
	start := len(body)
	body = body[:start+size]
	return body, body[start:]
}

// Status decodes w as a Status. In JSON, any other kind gives just its TypeMeta.
func (w Wire) Status() (status metav1.Status, err error) {
	if w.Protobuf {
		err = status.Unmarshal(w.Data)
	} else {
		err = UnmarshalJSON(w.Data, &status.TypeMeta)
		if err == nil && (status.Kind == "Status" || status.Kind == "") {
			err = UnmarshalJSON(w.Data, &status)
		}
	}
	if err != nil {
		return metav1.Status{}, corrupt(err)
	}
	return status, nil
}

// StatusError returns the error that w, a Status, stands for, or nil for a success.
func (w Wire) StatusError() error {
	status, err := w.Status()
	switch {
	case err != nil:
		return err
	case status.Status == metav1.StatusFailure || status.Code >= http.StatusBadRequest:
		return &apierrors.StatusError{ErrStatus: status}
	}
	return nil
}
