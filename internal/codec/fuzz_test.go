package codec

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubeskiff/skiff/internal/codec/pb"
	"github.com/kubeskiff/skiff/internal/codec/share"
)

// slowQuantity matches exponents that take apimachinery minutes to round.
var slowQuantity = regexp.MustCompile(`[eE][-+]?[0-9]{5}`)

func addKinds(f *testing.F, encode func(generated) ([]byte, error)) {
	for i, kind := range upstreamKinds() {
		if _, isObject := zero(kind).(Object); isObject {
			f.Add(uint16(i), must(encode(randomObject(kind, 1))))
		}
	}
}

func kindAt(i uint16) reflect.Type { return upstreamKinds()[int(i)%len(upstreamKinds())] }

// The store relies on this: whatever passes the check decodes.
func FuzzProtobuf(f *testing.F) {
	addKinds(f, generated.Marshal)
	f.Fuzz(func(t *testing.T, i uint16, data []byte) {
		if slowQuantity.Match(data) {
			return
		}
		message := must(pb.Describe(kindAt(i)))
		checkedUnknown, checkErr := message.Check(data)
		own := zero(kindAt(i))
		decodedUnknown, decodeErr := message.Decode(data, own)
		require.Equal(t, checkErr == nil, decodeErr == nil, "check: %v; decode: %v", checkErr, decodeErr)
		require.Equal(t, checkedUnknown, decodedUnknown)
		table := &share.Table{Limit: 1 << 10}
		for range 2 { // the second time, its parts are known
			shared := zero(kindAt(i))
			_, err := message.DecodeWith(data, shared, pb.Options{Builder: share.NewBuilder(table)})
			require.Equal(t, checkErr == nil, err == nil, "check: %v; shared: %v", checkErr, err)
			if err == nil {
				requireSame(t, own, shared)
			}
		}
		probe(Wire{Data: data, Protobuf: true})
	})
}

func FuzzJSON(f *testing.F) {
	addKinds(f, func(obj generated) ([]byte, error) { return json.Marshal(obj) })
	untyped := TypeOf(reflect.TypeFor[*unstructured.Unstructured]())
	f.Fuzz(func(t *testing.T, i uint16, data []byte) {
		if slowQuantity.Match(data) {
			return
		}
		want, got, read := zero(kindAt(i)), zero(kindAt(i)), zero(kindAt(i))
		wantErr, err := kjson.Unmarshal(data, want), UnmarshalJSON(data, got)
		_, readErr := TypeOf(reflect.TypeOf(read)).json().decodeObject(data, read, Lacks|Respells|RespellsStatus)
		require.Equal(t, wantErr == nil, err == nil, "upstream: %v; ours: %v", wantErr, err)
		require.Equal(t, wantErr == nil, readErr == nil, "upstream: %v; the reader: %v", wantErr, readErr)
		if err == nil {
			requireSame(t, want, got)
			requireSame(t, want, read)
		}

		var wantFields map[string]any
		var gotFields unstructured.Unstructured
		err = UnmarshalJSON(data, &gotFields)
		require.Equal(t, err == nil, untyped.Check(Wire{Data: data}) == nil)
		if err == nil {
			require.NoError(t, kjson.Unmarshal(data, &wantFields))
			requireSame(t, wantFields, gotFields.Object)
		}
		probe(Wire{Data: data})
	})
}

func FuzzReplies(f *testing.F) {
	for _, media := range []string{MediaProtobuf, MediaJSON} {
		f.Add(listBody(media, podsOfSizes(1, 200)))
		f.Add(watchBody(media, podsOfSizes(1, 200)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		const limit = 4096
		for _, media := range []string{MediaProtobuf, MediaJSON} {
			_, _ = ReadList(media, bytes.NewReader(data), limit, func(w Wire) error {
				require.LessOrEqual(t, len(w.Data), 2*limit)
				probe(w)
				return nil
			})
			next := must(NewEventReader(media, bytes.NewReader(data), limit))
			for _, w, err := next(); err == nil; _, w, err = next() {
				require.LessOrEqual(t, len(w.Data), 2*limit)
				probe(w)
			}
			if w, _, err := Unwrap(media, data); err == nil {
				probe(w)
			}
		}
	})
}

// probe runs the readers that must survive any bytes.
func probe(w Wire) {
	_, _ = w.Meta()
	_, _ = w.ObjectMeta()
	_, _ = w.Status()
	_, _ = w.WithoutManagedFields(nil)
}
