package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/codec/pb"
)

// maxYAMLListObjects bounds a YAML list, which cannot be read item by item, at
// this many times the limit for one object.
const maxYAMLListObjects = 8

// ErrNotList means that a reply is something other than a list, such as a Status.
var ErrNotList = errors.New("the reply is not a list")

// ReadList calls visit for each item of a list as it arrives. An item is valid
// only during the call, and may be at most limit bytes long. An error from
// visit ends the read and is returned as it is.
func ReadList(contentType string, body io.Reader, limit int, visit func(Wire) error) (metav1.ListMeta, error) {
	media, err := mediaType(contentType)
	switch {
	case err != nil:
		return metav1.ListMeta{}, err
	case media == MediaProtobuf:
		meta, err := readProtobufList(&frames{source: body, limit: limit}, visit)
		return meta, unexpected(err)
	case media == MediaYAML:
		data, err := ReadLimited(new(bytes.Buffer), body, min(limit, math.MaxInt/maxYAMLListObjects)*maxYAMLListObjects)
		if err != nil {
			return metav1.ListMeta{}, err
		}
		list, _, err := Unwrap(contentType, data)
		if err != nil {
			return metav1.ListMeta{}, err
		}
		body = bytes.NewReader(list.Data)
	}
	return readJSONList(&rationed{source: body, limit: limit, left: limit}, visit)
}

func readProtobufList(f *frames, visit func(Wire) error) (meta metav1.ListMeta, err error) {
	size, err := openListEnvelope(f)
	if err != nil {
		return meta, err
	}
	start := f.taken
	for uint64(f.taken-start) < size {
		tag, data, err := readBytesField(f)
		switch {
		case err != nil:
			return meta, err
		case uint64(f.taken-start) > size:
			return meta, corrupt(errors.New("an item runs past the end of the list"))
		case tag == pb.BytesTag(metadataField):
			if err := meta.Unmarshal(data); err != nil {
				return meta, corrupt(err)
			}
		case tag == pb.BytesTag(itemsField):
			if err := visit(Wire{Data: data, Protobuf: true}); err != nil {
				return meta, err
			}
		}
	}
	// Reading the envelope's last, empty fields frees the connection for reuse.
	_, _ = f.take(len(f.unread) + 16)
	return meta, nil
}

// openListEnvelope reads up to the start of the list, and returns its size.
func openListEnvelope(f *frames) (uint64, error) {
	prefix, err := f.take(len(envelopePrefix))
	if err != nil {
		return 0, err
	}
	if string(prefix) != envelopePrefix {
		return 0, corrupt(errNoPrefix)
	}
	_, typeMeta, err := readBytesField(f)
	if err != nil {
		return 0, err
	}
	kind, err := kindOf(typeMeta)
	if err != nil {
		return 0, err
	}
	if !strings.HasSuffix(kind, "List") {
		return 0, notList(kind)
	}
	tag, size, err := readHeader(f)
	if err == nil && tag != pb.BytesTag(envelopeRaw) {
		err = corrupt(errors.New("its protobuf envelope is empty"))
	}
	return size, err
}

func readHeader(f *frames) (tag, size uint64, err error) {
	tag, err = binary.ReadUvarint(f)
	if err != nil {
		return 0, 0, err
	}
	if tag != pb.BytesTag(int(tag>>3)) {
		return 0, 0, corrupt(errors.New("malformed protobuf tag"))
	}
	size, err = binary.ReadUvarint(f)
	return tag, size, err
}

func readBytesField(f *frames) (tag uint64, data []byte, err error) {
	tag, size, err := readHeader(f)
	if err == nil {
		data, err = f.frame(size)
	}
	return tag, data, err
}

func notList(kind string) error { return fmt.Errorf("%w: its kind is %q", ErrNotList, kind) }

func readJSONList(source *rationed, visit func(Wire) error) (meta metav1.ListMeta, err error) {
	var (
		dec      = jsontext.NewDecoder(source, kubernetesJSON)
		kind     string
		hasItems bool
		visitErr error
	)
	err = members(dec, func(name []byte) error {
		switch string(name) {
		case "kind":
			return json.UnmarshalDecode(dec, &kind)
		case "metadata":
			return json.UnmarshalDecode(dec, &meta)
		case "items":
			hasItems = true
			if dec.PeekKind() == 'n' {
				break
			}
			return elements(dec, func() error {
				source.renew(len(dec.UnreadBuffer()))
				item, err := dec.ReadValue()
				if err != nil {
					return err
				}
				visitErr = visit(Wire{Data: item})
				return visitErr
			})
		}
		return dec.SkipValue()
	})
	if err == nil {
		err = expectEnd(dec)
	}
	switch {
	case visitErr != nil:
		return meta, visitErr
	case err != nil:
		return meta, source.explain(err)
	case !hasItems && !strings.HasSuffix(kind, "List"):
		return meta, notList(kind)
	}
	return meta, nil
}
