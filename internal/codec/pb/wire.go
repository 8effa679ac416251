package pb

import (
	"encoding/binary"
	"errors"
)

// The wire types that Kubernetes messages may hold.
const (
	wireVarint  = 0
	wireFixed64 = 1
	wireBytes   = 2
	wireFixed32 = 5
)

var (
	errTruncated = errors.New("protobuf field is cut short")
	errTag       = errors.New("malformed protobuf tag")
	errWireType  = errors.New("wrong protobuf wire type")
)

// Field is one field of a message, as it stands on the wire.
type Field struct {
	// Tag is the field's number and wire type.
	Tag uint64
	// Data is the payload: a varint's bytes, or what follows a length.
	Data []byte
}

// BytesTag returns the tag of a length-delimited field.
func BytesTag(number int) uint64 { return uint64(number)<<3 | wireBytes }

// Cut splits the first field off a message, which must not be empty.
func Cut(message []byte) (field Field, rest []byte, err error) {
	tag, start, end := cutShort(message)
	if end == 0 {
		if tag, start, end, err = cutAny(message); err != nil {
			return Field{}, nil, err
		}
	}
	return Field{tag, message[start:end]}, message[end:], nil
}

// cutShort locates the commonest kind of field, one with a one-byte tag and a
// one-byte length, and is small enough to be inlined. For any other, end is 0.
func cutShort(b []byte) (tag uint64, start, end int) {
	if len(b) > 1 && b[0]&0x87 == wireBytes && b[0] > 7 && b[1] < 0x80 && int(b[1])+2 <= len(b) {
		return uint64(b[0]), 2, int(b[1]) + 2
	}
	return 0, 0, 0
}

func cutAny(b []byte) (tag uint64, start, end int, err error) {
	tag, start = binary.Uvarint(b)
	if start <= 0 || tag>>3 == 0 {
		return 0, 0, 0, errTag
	}
	var size uint64
	switch tag & 7 {
	case wireVarint, wireBytes:
		value, n := binary.Uvarint(b[start:])
		if n <= 0 {
			return 0, 0, 0, errTruncated
		}
		if tag&7 == wireVarint {
			return tag, start, start + n, nil
		}
		start, size = start+n, value
	case wireFixed64:
		size = 8
	case wireFixed32:
		size = 4
	default:
		return 0, 0, 0, errTag
	}
	if size > uint64(len(b)-start) {
		return 0, 0, 0, errTruncated
	}
	return tag, start, start + int(size), nil
}

// Lookup returns the payload of a message's last length-delimited field with
// the given number, or nil if it has none.
func Lookup(message []byte, number int) (data []byte, err error) {
	for len(message) > 0 {
		var field Field
		if field, message, err = Cut(message); err != nil {
			return nil, err
		}
		if field.Tag == BytesTag(number) {
			data = field.Data
		}
	}
	return data, nil
}

// AppendHeader appends the tag and length of a length-delimited field.
func AppendHeader(b []byte, number, size int) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(b, BytesTag(number)), uint64(size))
}

// AppendField appends a length-delimited field.
func AppendField[T string | []byte](b []byte, number int, data T) []byte {
	return append(AppendHeader(b, number, len(data)), data...)
}
