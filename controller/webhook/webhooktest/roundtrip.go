// Package webhooktest checks the conversions of package webhook.
package webhooktest

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/controller/webhook"
	"github.com/kubeskiff/skiff/internal/codec"
)

const samples = 300

// RoundTrip converts random objects of the version from, whose Go type is T, to
// the version via and back. It fails the test with the path of each field that
// does not survive. The objects are the same on every run.
//
// Each adjust function may first make an object one that the schema allows. An
// unstructured object has only metadata, so there they supply the content.
func RoundTrip[T typed.Object](t testing.TB, hooks *webhook.Hooks, from, via typed.Resource, adjust ...func(T)) {
	t.Helper()
	for seed := range uint64(samples) {
		obj := reflect.New(reflect.TypeFor[T]().Elem()).Interface().(T)
		filler{rand.New(rand.NewPCG(seed, 0))}.object(obj, from)
		for _, adjust := range adjust {
			adjust(obj)
		}
		if err := roundTrip(hooks, obj, from, via); err != nil {
			t.Errorf("convert a random %s from %s to %s and back: %v", from.Kind, from.Version, via.Version, err)
			return
		}
	}
}

func roundTrip(hooks http.Handler, obj typed.Object, from, via typed.Resource) error {
	sent, err := codec.MarshalJSON(obj)
	if err != nil {
		return err
	}
	data := sent
	for _, to := range []typed.Resource{via, from} {
		data, err = convert(hooks, data, to)
		if err != nil {
			return fmt.Errorf("%w\nif the schema rules this object out, pass a function that adjusts it: %s", err, sent)
		}
	}
	before, err := canonical(sent, obj)
	if err != nil {
		return err
	}
	after, err := canonical(data, obj)
	if err != nil {
		return err
	}
	if lost := differences("", before, after); len(lost) > 0 {
		return fmt.Errorf("\n%s\nthe object: %s", strings.Join(lost, "\n"), sent)
	}
	return nil
}

func convert(hooks http.Handler, data []byte, to typed.Resource) ([]byte, error) {
	const format = `{"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview","request":{"uid":"test","desiredAPIVersion":%q,"objects":[%s]}}`
	request := httptest.NewRequest(http.MethodPost, "/convert", bytes.NewReader(fmt.Appendf(nil, format, to.GroupVersionKind().GroupVersion(), data)))
	request.Header.Set("Content-Type", codec.MediaJSON)
	reply := httptest.NewRecorder()
	hooks.ServeHTTP(reply, request)
	var review struct {
		Response struct {
			ConvertedObjects []jsontext.Value `json:"convertedObjects"`
			Result           metav1.Status    `json:"result"`
		} `json:"response"`
	}
	if err := codec.UnmarshalJSON(reply.Body.Bytes(), &review); err != nil {
		return nil, err
	}
	if len(review.Response.ConvertedObjects) != 1 {
		return nil, errors.New(review.Response.Result.Message)
	}
	return review.Response.ConvertedObjects[0], nil
}

// canonical returns data as a tree, spelled as obj's Go type spells it.
func canonical(data []byte, obj typed.Object) (tree any, err error) {
	fresh := reflect.New(reflect.TypeOf(obj).Elem()).Interface()
	if err := codec.UnmarshalJSON(data, fresh); err != nil {
		return nil, err
	}
	data, err = codec.MarshalJSON(fresh)
	if err != nil {
		return nil, err
	}
	err = codec.UnmarshalJSON(data, &tree)
	return tree, err
}

// differences describes each place where two trees part. An empty list counts as none.
func differences(path string, before, after any) (found []string) {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	oldObject, wasObject := before.(map[string]any)
	newObject, isObject := after.(map[string]any)
	oldList, wasList := before.([]any)
	newList, isList := after.([]any)
	switch {
	case wasObject && isObject:
		all := maps.Clone(oldObject)
		maps.Copy(all, newObject)
		for _, name := range slices.Sorted(maps.Keys(all)) {
			found = append(found, differences(strings.TrimPrefix(path+"."+name, "."), oldObject[name], newObject[name])...)
		}
	case (wasList || before == nil) && (isList || after == nil) && len(oldList) == len(newList):
		for i := range oldList {
			found = append(found, differences(fmt.Sprintf("%s[%d]", path, i), oldList[i], newList[i])...)
		}
	case after == nil:
		found = append(found, fmt.Sprintf("%s is lost: it was %s", path, show(before)))
	default:
		found = append(found, fmt.Sprintf("%s was %s, and came back as %s", path, show(before), show(after)))
	}
	return found
}

func show(value any) []byte {
	data, _ := codec.MarshalJSON(value) // it was read from JSON
	return data
}
