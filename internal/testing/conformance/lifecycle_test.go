package conformance

import (
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/clientset/typed"
)

// served is a resource as a server lists it.
type served struct {
	schema.GroupVersionResource
	kind       string
	namespaced bool
	// verbs holds those of the resource under "", and those of each subresource.
	verbs map[string][]string
}

// lifecycle takes objects of one resource through all its verbs.
type lifecycle struct {
	*session
	served
	t *testing.T
}

func (l lifecycle) op(subresource, verb string) operation {
	return operation{GroupVersionResource: l.GroupVersionResource, subresource: subresource, verb: verb, inNamespace: l.namespaced}
}

func (l lifecycle) has(verb string) bool { return slices.Contains(l.verbs[""], verb) }

// try performs an operation, and notes it if the server accepts it.
func (l lifecycle) try(op operation, args arguments) (reflect.Value, error) {
	result, err := findCall(l.t, l.cs, op, l.namespace).do(l.t, args)
	if err == nil {
		l.ran[op] = true
	}
	return result, err
}

func (l lifecycle) do(op operation, args arguments) reflect.Value {
	l.t.Helper()
	result, err := l.try(op, args)
	require.NoError(l.t, err)
	return result
}

// object performs an operation whose result is an object of a known kind.
func (l lifecycle) object(op operation, args arguments) typed.Object {
	l.t.Helper()
	obj := l.do(op, args).Interface().(typed.Object)
	require.Equal(l.t, op.bodyKind(l.kind), obj.GetObjectKind().GroupVersionKind())
	return obj
}

func (l lifecycle) get(name string) typed.Object {
	return l.object(l.op("", "get"), arguments{name: name})
}

func (l lifecycle) fixture(op operation) typed.Object {
	obj, _ := objectOf(l.t, l.cs, op, l.samples)
	return obj
}

func (l lifecycle) create() typed.Object {
	sent := l.fixture(l.op("", "create"))
	created := l.object(l.op("", "create"), arguments{body: sent, options: options{"fieldManager": "conformance", "pretty": true}})
	requireContains(l.t, created, sent)
	require.NotEmpty(l.t, created.GetUID())
	return created
}

// scopes returns an operation on a collection in the namespace, and in all.
func (l lifecycle) scopes(verb string) []operation {
	op := l.op("", verb)
	everywhere := op
	everywhere.inNamespace = false
	return slices.Compact([]operation{op, everywhere})
}

func (l lifecycle) run() {
	switch {
	case l.kind == "Binding":
		l.bind(l.op("", "create"))
	case !l.has("get"):
		l.review()
	case !l.has("create"):
		l.readOnly()
	default:
		l.stored()
	}
	for subresource, verbs := range l.verbs {
		for _, verb := range verbs {
			if op := l.op(subresource, verb); !op.streams() {
				assert.True(l.t, l.ran[op], "%s of %q did not run", verb, subresource)
			}
		}
	}
}

// review is for kinds that the server answers and does not store.
func (l lifecycle) review() {
	sent := l.fixture(l.op("", "create"))
	sent.SetName("")
	sent.SetLabels(nil)
	answer := l.object(l.op("", "create"), arguments{body: sent})
	require.Contains(l.t, tree(answer), "status")
}

// readOnly is for ComponentStatus. To list those, a server probes the fixed
// ports of the scheduler and the controller manager, so the test holds them.
func (l lifecycle) readOnly() {
	require.Equal(l.t, "etcd-0", l.get("etcd-0").GetName())
	for _, port := range []string{"10251", "10252", "10257", "10259"} {
		listener, err := net.Listen("tcp", "127.0.0.1:"+port)
		if err != nil {
			l.portsTaken = true
			l.t.Skip(err)
		}
		component := &http.Server{Handler: http.NotFoundHandler()}
		go func() { _ = component.Serve(listener) }()
		defer component.Close()
	}
	require.Len(l.t, items(l.do(l.op("", "list"), arguments{})), 3)
}

func (l lifecycle) stored() {
	t, created := l.t, l.create()
	name, selected := created.GetName(), options{"labelSelector": sampleSelector}
	require.Equal(t, created.GetUID(), l.get(name).GetUID())
	for _, op := range l.scopes("list") {
		listed := items(l.do(op, arguments{options: selected}))
		require.Len(t, listed, 1)
		require.Equal(t, created.GetUID(), listed[0].GetUID())
		requireContains(t, listed[0], l.fixture(op))
	}

	since := options{"labelSelector": sampleSelector, "resourceVersion": created.GetResourceVersion(), "timeoutSeconds": 120}
	var watches []reflect.Value
	for _, op := range append(l.scopes("watch"), l.scopes(watchList)...) {
		watches = append(watches, l.do(op, arguments{options: since}))
	}
	since["fieldSelector"] = "metadata.name=" + name
	watches = append(watches, l.do(l.op("", watchOne), arguments{options: since}))

	updated := l.update("", name, func(obj typed.Object) { obj.SetAnnotations(withStep(obj.GetAnnotations())) })
	require.Equal(t, "updated", updated.GetAnnotations()["step"])
	patched := l.object(l.op("", "patch"), arguments{name: name, patch: samplePatch})
	require.Equal(t, "patched", patched.GetAnnotations()["step"])
	for _, subresource := range slices.Sorted(maps.Keys(l.verbs)) {
		if subresource != "" && slices.Contains(l.verbs[subresource], "update") && !l.op(subresource, "").streams() {
			l.change(subresource, name)
		}
	}

	l.do(l.op("", "delete"), arguments{name: name, options: options{"dryRun": []string{"All"}}})
	require.Nil(t, l.get(name).GetDeletionTimestamp())
	l.do(l.op("", "delete"), arguments{name: name})
	l.awaitEnd(name)
	for _, w := range watches {
		require.Equal(t, created.GetUID(), awaitEvent(t, w, watch.Deleted).GetUID())
	}

	if l.has("deletecollection") {
		wanted := l.fixture(l.op("", "apply"))
		requireContains(t, l.object(l.op("", "apply"), arguments{body: wanted, options: options{"fieldManager": "conformance"}}), wanted)
		l.do(l.op("", "deletecollection"), arguments{options: selected})
		l.awaitEnd(name)
	}
	l.postToSubresources()
}

func withStep(annotations map[string]string) map[string]string {
	all := map[string]string{"step": "updated"}
	maps.Copy(all, annotations)
	return all
}

// update reads, edits and writes, again if the server's own controllers interfere.
func (l lifecycle) update(subresource, name string, edit func(typed.Object)) typed.Object {
	read := l.op(subresource, "get")
	if !slices.Contains(l.verbs[subresource], "get") {
		read.subresource = ""
	}
	for attempt := 1; ; attempt++ {
		obj := l.object(read, arguments{name: name})
		edit(obj)
		result, err := l.try(l.op(subresource, "update"), arguments{name: name, body: obj})
		if !apierrors.IsConflict(err) || attempt == 10 {
			require.NoError(l.t, err)
			return result.Interface().(typed.Object)
		}
	}
}

// change uses a subresource that can be updated. Where the fixtures have no
// change for it, it writes the object back as it is.
func (l lifecycle) change(subresource, name string) {
	change, ok := l.samples[l.kind+"/"+subresource]
	switch {
	case subresource == "scale":
		change = l.samples["Scale"]
	case !ok:
		change = json.RawMessage("{}")
	}
	requireContains(l.t, l.update(subresource, name, func(obj typed.Object) { overlay(l.t, obj, change) }), change)

	switch {
	case subresource == "scale":
		scale := l.object(l.op(subresource, "patch"), arguments{name: name, patch: `{"spec": {"replicas": 4}}`})
		require.EqualValues(l.t, 4, scale.(*autoscalingv1.Scale).Spec.Replicas)
		requireContains(l.t, l.get(name), json.RawMessage(`{"spec": {"replicas": 4}}`))
	case slices.Contains(l.verbs[subresource], "patch"):
		requireContains(l.t, l.object(l.op(subresource, "patch"), arguments{name: name, patch: samplePatch}), change)
	}
}

// awaitEnd checks that an object is deleted, and does the part of the
// controllers that would remove its finalizers.
func (l lifecycle) awaitEnd(name string) {
	require.Eventually(l.t, func() bool {
		obj, err := l.try(l.op("", "get"), arguments{name: name})
		if err == nil && obj.Interface().(typed.Object).GetDeletionTimestamp() != nil {
			_, _ = l.try(l.op("", "patch"), arguments{name: name, patch: `{"metadata": {"finalizers": null}}`})
			_, _ = l.try(l.op("", "delete"), arguments{name: name, options: options{"gracePeriodSeconds": 0}})
		}
		return apierrors.IsNotFound(err)
	}, time.Minute, 10*time.Millisecond)
}

func (l lifecycle) postToSubresources() {
	if _, ok := l.verbs["binding"]; ok {
		l.bind(l.op("binding", "create"))
	}
	if op := l.op("eviction", "create"); l.verbs["eviction"] != nil {
		l.do(op, arguments{name: l.create().GetName(), body: l.fixture(op)})
		l.awaitEnd(sampleName)
	}
	if op := l.op("token", "create"); l.verbs["token"] != nil {
		request := l.object(op, arguments{name: l.create().GetName(), body: l.fixture(op)})
		require.NotEmpty(l.t, request.(*authenticationv1.TokenRequest).Status.Token)
		l.do(l.op("", "delete"), arguments{name: sampleName})
	}
}

// bind puts a new pod on a node.
func (l lifecycle) bind(op operation) {
	pods := l
	pods.served = served{GroupVersionResource: corev1.SchemeGroupVersion.WithResource("pods"), kind: "Pod", namespaced: true}
	l.do(op, arguments{name: pods.create().GetName(), body: l.fixture(op)})
	require.Equal(l.t, "node-1", pods.get(sampleName).(*corev1.Pod).Spec.NodeName)
	pods.do(pods.op("", "delete"), arguments{name: sampleName, options: options{"gracePeriodSeconds": 0}})
}
