package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/internal/codec/pb"
)

// EventReader returns a watch's next event, whose object is valid until the
// next call. The error is io.EOF only where the stream ends between events.
type EventReader func() (watch.EventType, Wire, error)

// NewEventReader reads the body of a watch, in which no event may be longer
// than limit bytes.
func NewEventReader(contentType string, body io.Reader, limit int) (EventReader, error) {
	switch media, err := mediaType(contentType); {
	case err != nil:
		return nil, err
	case media == MediaProtobuf:
		return (&frames{source: body, limit: limit}).readEvent, nil
	}
	source := &rationed{source: body, limit: limit}
	return (&jsonEvents{source: source, dec: jsontext.NewDecoder(source, kubernetesJSON)}).readEvent, nil
}

func (f *frames) readEvent() (watch.EventType, Wire, error) {
	const typeField, objectField, rawField = 1, 2, 1

	size, err := f.take(4)
	if err != nil {
		return "", Wire{}, err
	}
	event, err := f.frame(uint64(binary.BigEndian.Uint32(size)))
	if err != nil {
		return "", Wire{}, err
	}
	name, err := pb.Lookup(event, typeField)
	if err != nil {
		return "", Wire{}, corrupt(err)
	}
	eventType, err := parseEventType(name)
	if err != nil {
		return "", Wire{}, corrupt(err)
	}
	extension, _ := pb.Lookup(event, objectField)
	envelope, err := pb.Lookup(extension, rawField)
	if err != nil {
		return "", Wire{}, corrupt(err)
	}
	object, _, err := openEnvelope(envelope)
	return eventType, object, err
}

type jsonEvents struct {
	source *rationed
	dec    *jsontext.Decoder
	object []byte
}

func (j *jsonEvents) readEvent() (eventType watch.EventType, _ Wire, err error) {
	j.source.renew(len(j.dec.UnreadBuffer()))
	j.object = j.object[:0]
	err = members(j.dec, func(name []byte) error {
		switch string(name) {
		case "type":
			text, err := readText(j.dec)
			if err == nil {
				eventType, err = parseEventType(text)
			}
			return err
		case "object":
			value, err := j.dec.ReadValue()
			j.object = append(j.object[:0], value...) // reading on would overwrite it
			return err
		}
		return j.dec.SkipValue()
	})
	switch {
	case errors.Is(err, io.EOF) && j.dec.StackDepth() == 0:
		return "", Wire{}, io.EOF
	case err != nil:
		return "", Wire{}, j.source.explain(err)
	case eventType == "" || len(j.object) == 0:
		return "", Wire{}, corrupt(errors.New("a watch event lacks its type or object"))
	}
	return eventType, Wire{Data: j.object}, nil
}

func parseEventType(name []byte) (watch.EventType, error) {
	for _, known := range [...]watch.EventType{watch.Added, watch.Modified, watch.Deleted, watch.Bookmark, watch.Error} {
		if string(name) == string(known) {
			return known, nil
		}
	}
	return "", fmt.Errorf("unknown watch event type %.20q", name)
}
