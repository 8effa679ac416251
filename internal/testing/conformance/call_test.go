package conformance

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/typed"
	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/rest"
)

// The tests find each call by reflection, under the name that a client-go user
// would try first, as in cs.AppsV1().Deployments(namespace).UpdateScale.

func methodNamed(receiver reflect.Value, name string) (reflect.Value, bool) {
	for i := range receiver.NumMethod() {
		if strings.EqualFold(receiver.Type().Method(i).Name, name) {
			return receiver.Method(i), true
		}
	}
	return reflect.Value{}, false
}

// resourceClient returns the client that has the operation, if Skiff has one.
func resourceClient(cs *clientset.Clientset, op operation, namespace string) (reflect.Value, bool) {
	if !op.inNamespace {
		namespace = ""
	}
	if op.Group == custom.Group {
		return reflect.ValueOf(cs.Dynamic().Resource(typed.Resource{
			Group: op.Group, Version: op.Version, Kind: customKind(op), Plural: op.Resource, Namespaced: op.Resource == widgets.Resource,
		}).Namespace(namespace)), true
	}
	label, _, _ := strings.Cut(cmp.Or(op.Group, "core"), ".")
	group, ok := methodNamed(reflect.ValueOf(cs), label+op.Version)
	if !ok {
		return group, false
	}
	resource, ok := methodNamed(group.Call(nil)[0], op.Resource)
	if !ok {
		return resource, false
	}
	return resource.Call([]reflect.Value{reflect.ValueOf(namespace)}[:resource.Type().NumIn()])[0], true
}

func customKind(op operation) string {
	return map[string]string{widgets.Resource: "Widget", gadgets.Resource: "Gadget"}[op.Resource]
}

func (op operation) methodName() string {
	switch {
	case op.watches():
		return "Watch"
	case op.verb == "patch" && op.subresource != "scale":
		return "Patch" // with the subresource as its last argument
	}
	irregular := map[string]string{"binding": "Bind", "eviction": "Evict", "finalize": "Finalize", "log": "Logs"}
	return cmp.Or(irregular[op.subresource], op.verb+op.subresource)
}

// call is an operation's method, ready to be called.
type call struct {
	operation
	method reflect.Value
}

func findCall(t *testing.T, cs *clientset.Clientset, op operation, namespace string) call {
	client, ok := resourceClient(cs, op, namespace)
	require.True(t, ok, "the clientset lacks %s", op.GroupVersionResource)
	if op.Resource == "componentstatuses" && op.watches() { // the rows list it, though no server has the verb
		client = reflect.ValueOf(typed.For[*corev1.ComponentStatus](cs.REST(), corev1client.ComponentStatusResource))
	}
	method, ok := methodNamed(client, op.methodName())
	require.True(t, ok, "%s has no method %s", client.Type(), op.methodName())
	return call{op, method}
}

// bodyType returns the type of the object that the method takes, or nil.
func (c call) bodyType() reflect.Type {
	for in := range c.method.Type().Ins() {
		if in.Implements(reflect.TypeFor[typed.Object]()) {
			return in
		}
	}
	return nil
}

// arguments holds whatever a method may ask for.
type arguments struct {
	name    string
	body    typed.Object
	patch   string
	options options
}

// options holds values by the names of their query parameters.
type options map[string]any

// fill sets the fields of an option struct, and returns the names that it has.
func (o options) fill(into reflect.Value) (used []string) {
	for name, value := range o {
		field := into.FieldByNameFunc(func(field string) bool { return strings.EqualFold(field, name) })
		if !field.IsValid() {
			continue
		}
		if field.Kind() == reflect.Pointer {
			field.Set(reflect.New(field.Type().Elem()))
			field = field.Elem()
		}
		field.Set(reflect.ValueOf(value).Convert(field.Type()))
		used = append(used, name)
	}
	return used
}

// do calls the method. Its result is the zero Value if it has only an error.
func (c call) do(t *testing.T, args arguments) (result reflect.Value, err error) {
	var (
		in   []reflect.Value
		used []string
	)
	for parameter := range c.method.Type().Ins() {
		var value any
		switch parameter {
		case reflect.TypeFor[context.Context]():
			value = t.Context()
		case reflect.TypeFor[string]():
			value = args.name
		case reflect.TypeFor[types.PatchType]():
			value = types.MergePatchType
		case reflect.TypeFor[[]byte]():
			value = []byte(args.patch)
		case reflect.TypeFor[[]string]():
			if value = c.subresource; value == "" {
				continue
			}
		case c.bodyType():
			value = args.body
		default:
			opts := reflect.New(parameter)
			used = append(used, args.options.fill(opts.Elem())...)
			if list, ok := opts.Interface().(*rest.ListOptions); ok {
				list.LegacyWatchPath = c.verb == watchList || c.verb == watchOne
			}
			value = opts.Elem().Interface()
		}
		in = append(in, reflect.ValueOf(value))
	}
	for name := range args.options {
		require.True(t, slices.Contains(used, name), "%s has no option %s", c.methodName(), name)
	}
	out := c.method.Call(in)
	err, _ = out[len(out)-1].Interface().(error)
	if len(out) > 1 {
		result = out[0]
	}
	return result, err
}

// items returns the objects of a list.
func items(list reflect.Value) (objects []typed.Object) {
	for _, item := range list.Elem().FieldByName("Items").Seq2() {
		if item.Kind() == reflect.Struct {
			item = item.Addr()
		}
		objects = append(objects, item.Interface().(typed.Object))
	}
	return objects
}

// awaitEvent reads a typed.Watch up to the first event of a type, and closes it.
func awaitEvent(t *testing.T, w reflect.Value, want watch.EventType) typed.Object {
	defer w.MethodByName("Close").Call(nil)
	for event, err := range w.MethodByName("Events").Call(nil)[0].Seq2() {
		require.Nil(t, err.Interface())
		if event.FieldByName("Type").Interface() == want {
			return event.FieldByName("Object").Interface().(typed.Object)
		}
	}
	require.FailNow(t, "the watch ended", "with no %s event", want)
	return nil
}
