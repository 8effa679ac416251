package conformance

import (
	"encoding/binary"
	"encoding/json"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// This file is federation's protobuf form, from its published field numbers. It
// shares nothing with Skiff's codec or struct tags, so it can prove them wrong.

const protobufPrefix = "k8s\x00"

// A form converts one length-delimited value to and from JSON.
type form interface {
	encode(json.RawMessage) []byte
	decode([]byte) json.RawMessage
}

var (
	clusterForm = message{
		1: {name: "metadata", form: generated[*metav1.ObjectMeta]{}},
		2: {name: "spec", form: message{
			1: {name: "serverAddressByClientCIDRs", repeated: true, form: message{1: textField("clientCIDR"), 2: textField("serverAddress")}},
			2: {name: "secretRef", form: message{1: textField("name")}},
		}},
		3: {name: "status", form: message{
			1: {name: "conditions", repeated: true, form: message{
				1: textField("type"), 2: textField("status"),
				3: {name: "lastProbeTime", form: generated[*metav1.Time]{}},
				4: {name: "lastTransitionTime", form: generated[*metav1.Time]{}},
				5: textField("reason"), 6: textField("message"),
			}},
			5: {name: "zones", repeated: true, form: text{}},
			6: textField("region"),
		}},
	}
	formOfKind = map[string]form{
		"Cluster": clusterForm,
		"ClusterList": message{
			1: {name: "metadata", form: generated[*metav1.ListMeta]{}},
			2: {name: "items", repeated: true, form: clusterForm},
		},
		"Status": generated[*metav1.Status]{},
	}
)

func parse[T any](data []byte) (value T) {
	if err := json.Unmarshal(data, &value); err != nil {
		panic(err)
	}
	return value
}

func jsonToProtobuf(document []byte) []byte {
	kind := parse[runtime.TypeMeta](document)
	envelope := runtime.Unknown{TypeMeta: kind, Raw: formOfKind[kind.Kind].encode(document)}
	return append([]byte(protobufPrefix), must(envelope.Marshal())...)
}

func protobufToJSON(data []byte) []byte {
	var envelope runtime.Unknown
	if err := envelope.Unmarshal(data[len(protobufPrefix):]); err != nil {
		panic(err)
	}
	document := parse[map[string]any](formOfKind[envelope.Kind].decode(envelope.Raw))
	document["apiVersion"], document["kind"] = envelope.APIVersion, envelope.Kind
	return must(json.Marshal(document))
}

type text struct{}

func (text) encode(value json.RawMessage) []byte { return []byte(parse[string](value)) }
func (text) decode(data []byte) json.RawMessage  { return must(json.Marshal(string(data))) }

type generatedMessage interface {
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

// generated is the form of a type that has upstream's generated code.
type generated[T generatedMessage] struct{}

func (generated[T]) encode(value json.RawMessage) []byte { return must(parse[T](value).Marshal()) }

func (generated[T]) decode(data []byte) json.RawMessage {
	value := reflect.New(reflect.TypeFor[T]().Elem()).Interface().(T)
	if err := value.Unmarshal(data); err != nil {
		panic(err)
	}
	return must(json.Marshal(value))
}

// message maps field numbers to fields.
type message map[uint64]field

type field struct {
	name     string
	repeated bool
	form     form
}

func textField(name string) field { return field{name: name, form: text{}} }

const lengthDelimited = 2

func (m message) encode(value json.RawMessage) (data []byte) {
	members := parse[map[string]json.RawMessage](value)
	for number, f := range m {
		member, ok := members[f.name]
		if !ok {
			continue
		}
		values := []json.RawMessage{member}
		if f.repeated {
			values = parse[[]json.RawMessage](member)
		}
		for _, value := range values {
			payload := f.form.encode(value)
			data = binary.AppendUvarint(data, number<<3|lengthDelimited)
			data = append(binary.AppendUvarint(data, uint64(len(payload))), payload...)
		}
	}
	return data
}

func (m message) decode(data []byte) json.RawMessage {
	members := map[string]any{}
	for len(data) > 0 {
		tag, tagSize := binary.Uvarint(data)
		length, lengthSize := binary.Uvarint(data[tagSize:])
		data = data[tagSize+lengthSize:]
		f := m[tag>>3]
		if value := f.form.decode(data[:length]); f.repeated {
			earlier, _ := members[f.name].([]json.RawMessage)
			members[f.name] = append(earlier, value)
		} else {
			members[f.name] = value
		}
		data = data[length:]
	}
	return must(json.Marshal(members))
}
