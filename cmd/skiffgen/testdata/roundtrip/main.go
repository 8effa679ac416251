// Roundtrip sends each object on standard input through the generated types and
// clients. The test that runs it adds a file that declares groupClients.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubeskiff/skiff/rest"
)

func check[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func call(client reflect.Value, method string, args ...any) any {
	values := []reflect.Value{reflect.ValueOf(context.Background())}
	for _, arg := range args {
		values = append(values, reflect.ValueOf(arg))
	}
	results := client.MethodByName(method).Call(values)
	if err := results[1].Interface(); err != nil {
		log.Fatal(err)
	}
	return results[0].Interface()
}

// requireNoSharing fails if two values have a pointer, map or slice in common.
func requireNoSharing(a, b reflect.Value, path string) {
	switch kind := a.Kind(); {
	case kind == reflect.Struct:
		for i := range a.NumField() {
			if field := a.Type().Field(i); field.IsExported() {
				requireNoSharing(a.Field(i), b.Field(i), path+"."+field.Name)
			}
		}
	case kind != reflect.Pointer && kind != reflect.Map && kind != reflect.Slice, a.IsNil():
	case kind == reflect.Slice && a.Len() == 0, a.Type().Elem().Size() == 0:
	case a.Pointer() == b.Pointer():
		log.Fatalf("a deep copy shares %s", path)
	case kind == reflect.Pointer:
		requireNoSharing(a.Elem(), b.Elem(), path)
	default:
		for key, value := range a.Seq2() {
			if kind == reflect.Map {
				requireNoSharing(value, b.MapIndex(key), path)
			} else {
				requireNoSharing(value, b.Index(int(key.Int())), path)
			}
		}
	}
}

func label(object any, key string) {
	meta := object.(metav1.Object)
	meta.SetLabels(labels.Merge(meta.GetLabels(), labels.Set{key: "yes"}))
}

func main() {
	client := check(rest.NewClient(check(rest.LoadConfig(rest.LoadOptions{Path: os.Args[1]}))))
	groups := groupClients(client)
	for decoder := json.NewDecoder(os.Stdin); decoder.More(); {
		var input struct {
			Package, Accessor, Name string
			Object                  json.RawMessage
		}
		check(0, decoder.Decode(&input))
		log.SetPrefix(fmt.Sprint(input.Package, " ", input.Accessor, " ", input.Name, ": "))
		accessor := reflect.ValueOf(groups[input.Package]).MethodByName(input.Accessor)
		resource := accessor.Call([]reflect.Value{reflect.ValueOf("default")}[:accessor.Type().NumIn()])[0]

		object := reflect.New(resource.MethodByName("Create").Type().In(1).Elem()).Interface()
		check(0, kubejson.Unmarshal(input.Object, object))
		call(resource, "Create", object, rest.CreateOptions{})

		// The test made this one as plain JSON, and wants it back exactly.
		read := call(resource, "Get", "plain-"+input.Name, rest.GetOptions{}).(runtime.Object)
		clone := read.DeepCopyObject()
		requireNoSharing(reflect.ValueOf(read), reflect.ValueOf(clone), "")
		label(clone, "updated")
		call(resource, "Update", clone, rest.UpdateOptions{})

		modify := resource.MethodByName("Modify").Type().In(2)
		call(resource, "Modify", "plain-"+input.Name, reflect.MakeFunc(modify, func(args []reflect.Value) []reflect.Value {
			label(args[0].Interface(), "modified")
			return []reflect.Value{reflect.Zero(modify.Out(0))}
		}).Interface(), rest.UpdateOptions{})
		call(resource, "List", rest.ListOptions{Limit: 2})
	}
}
