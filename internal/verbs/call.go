package verbs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/codec/share"
	"github.com/kubeskiff/skiff/internal/transport/sealed"
	"github.com/kubeskiff/skiff/rest"
)

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// call sends a request whose reply is one object. That object is valid only
// during use, which also gets its kind if an envelope states one.
func (e *Endpoint) call(ctx context.Context, r rest.Request, use func(w codec.Wire, kind string) error) error {
	resp, err := e.Client.Do(ctx, r)
	if err != nil {
		return err
	}
	defer resp.Body.Close()

	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()
	w, kind, err := e.readReply(buffer, resp)
	switch {
	case err == nil:
		w.Unstored = r.Query.Has("dryRun")
		return use(w, kind)
	case r.Method != http.MethodGet:
		return fmt.Errorf("%w: %w", rest.ErrOutcomeUnknown, err)
	}
	return err
}

func (e *Endpoint) readReply(buffer *bytes.Buffer, resp *http.Response) (w codec.Wire, kind string, err error) {
	body, err := codec.ReadLimited(buffer, resp.Body, sealed.Of(e.Client).MaxObjectBytes)
	if err != nil {
		return codec.Wire{}, "", fmt.Errorf("read the reply: %w", err)
	}
	return codec.Unwrap(resp.Header.Get("Content-Type"), body)
}

// object sends a request and decodes its reply.
func (e *Endpoint) object(ctx context.Context, r rest.Request) (obj codec.Object, err error) {
	err = e.call(ctx, r, func(w codec.Wire, kind string) error {
		obj, err = e.decodeReply(w, kind)
		return err
	})
	return obj, err
}

// decodeReply makes sure that a reply is the kind of object that was asked for.
// Any JSON object, and most protobuf messages, would decode as something.
func (e *Endpoint) decodeReply(w codec.Wire, kind string) (codec.Object, error) {
	obj := e.Type.New()
	err := e.Type.Read(w, obj)
	if !w.Protobuf {
		kind = obj.GetObjectKind().GroupVersionKind().Kind
	}
	switch {
	case kind == "Status" && e.Kind.Kind != kind:
		if err := w.StatusError(); err != nil {
			return nil, err
		}
		return nil, errors.New("the server replied with a Status in place of the object")
	case kind != "" && e.Kind.Kind != "" && kind != e.Kind.Kind && !e.Type.MetadataOnly():
		return nil, fmt.Errorf("the reply is a %s, not a %s", kind, e.Kind.Kind)
	case err != nil:
		return nil, fmt.Errorf("decode the reply: %w", err)
	case kind == "" && obj.GetName() == "":
		return nil, errors.New("the reply has neither a kind nor a name, so it is not an API object")
	}
	e.setKind(obj)
	return obj, nil
}

// Decode returns the caller's own copy of a list's item or an event's object,
// with its kind set.
func (e *Endpoint) Decode(w codec.Wire) (codec.Object, error) {
	obj := e.Type.New()
	return e.decoded(obj, e.Type.Read(w, obj))
}

// DecodeChecked is Decode for an object that has passed Check or Decode.
func (e *Endpoint) DecodeChecked(w codec.Wire) (codec.Object, error) {
	obj := e.Type.New()
	return e.decoded(obj, e.Type.Decode(w, obj))
}

// DecodeShared is Decode for a read-only object in protobuf, whose parts b shares.
func (e *Endpoint) DecodeShared(w codec.Wire, into codec.Object, b *share.Builder) error {
	_, err := e.decoded(into, e.Type.ReadShared(w, into, b))
	return err
}

func (e *Endpoint) decoded(obj codec.Object, err error) (codec.Object, error) {
	if err != nil {
		return nil, err
	}
	e.setKind(obj)
	return obj, nil
}

// Check fails exactly when Decode would. Like Decode, it notes an object that
// the type would not write back, so that an update keeps it whole.
func (e *Endpoint) Check(w codec.Wire) error { return e.Type.Check(w) }

// ToWire is the reverse of Decode.
func (e *Endpoint) ToWire(obj codec.Object, protobuf bool) (w codec.Wire, err error) {
	if protobuf {
		return e.Type.ToProtobuf(obj)
	}
	w.Data, err = e.encode(obj, codec.MediaJSON)
	return w, err
}

func (e *Endpoint) setKind(obj codec.Object) {
	if e.Kind.Kind != "" {
		codec.SetKind(obj, e.Kind)
	}
}
