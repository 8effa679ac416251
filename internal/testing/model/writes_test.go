package model

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/rest"
)

func oneOf[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }

// A kind is a resource with its own ways to be made, selected and written.
type kind[T typed.Object] struct {
	resource typed.Resource
	make     func() T
	status   func(dice *rand.Rand, step int) string // a merge patch that always changes something
	fields   map[string]func(T) bool                // by field selector
	writes   map[string]func(request[T]) error
}

// A request is the makings of one write. Any of them may fail, and then changes nothing.
type request[T typed.Object] struct {
	context.Context
	typed.Client[T]
	kind *kind[T]
	rest *rest.Client
	dice *rand.Rand
	key  types.NamespacedName
	run  string // the label that sets this test's objects apart
	step int
	app  string
}

func (r request[T]) object() T {
	obj := r.kind.make()
	obj.SetName(r.key.Name)
	obj.SetLabels(map[string]string{"run": r.run, "app": r.app})
	obj.SetAnnotations(map[string]string{"step": fmt.Sprint(r.step)})
	if r.dice.IntN(5) == 0 {
		obj.SetFinalizers([]string{"example.com/hold"})
	}
	return obj
}

// patch changes the metadata, and always an annotation.
func (r request[T]) patch(member string, args ...any) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"step":"%d"},%s}}`, r.step, fmt.Sprintf(member, args...))
	return errOf(r.Patch(r, r.key.Name, types.MergePatchType, patch, rest.PatchOptions{}))
}

func (r request[T]) deleteOptions() rest.DeleteOptions {
	return rest.DeleteOptions{
		GracePeriodSeconds: oneOf(r.dice, nil, new(int64(0)), new(int64(0))),
		PropagationPolicy: oneOf(r.dice, nil, new(metav1.DeletePropagationForeground), new(metav1.DeletePropagationOrphan),
			new(metav1.DeletePropagationBackground), new(metav1.DeletePropagationBackground), new(metav1.DeletePropagationBackground)),
	}
}

func errOf[T any](_ T, err error) error { return err }

// commonWrites has the commoner ones twice, so that objects come and go briskly.
func commonWrites[T typed.Object]() map[string]func(request[T]) error {
	create := func(r request[T]) error { return errOf(r.Create(r, r.object(), rest.CreateOptions{})) }
	remove := func(r request[T]) error { return r.Delete(r, r.key.Name, r.deleteOptions()) }
	return map[string]func(request[T]) error{
		"create": create, "create again": create, "delete": remove, "delete again": remove,
		"generate": func(r request[T]) error {
			obj := r.object()
			obj.SetName("")
			obj.SetGenerateName("generated-")
			return errOf(r.Create(r, obj, rest.CreateOptions{}))
		},
		"update": func(r request[T]) error {
			obj, err := r.Get(r, r.key.Name, rest.GetOptions{})
			if err != nil {
				return err
			}
			obj.SetLabels(r.object().GetLabels())
			obj.SetAnnotations(r.object().GetAnnotations())
			return errOf(r.Update(r, obj, rest.UpdateOptions{}))
		},
		"apply": func(r request[T]) error {
			return errOf(r.Apply(r, r.object(), rest.ApplyOptions{FieldManager: "model", Force: true}))
		},
		"label":   func(r request[T]) error { return r.patch(`"labels":{"app":%q}`, r.app) },
		"release": func(r request[T]) error { return r.patch(`"finalizers":null`) },
		"adopt": func(r request[T]) error { // the garbage collector cannot look this kind up, so it leaves the child alone
			return r.patch(`"ownerReferences":[{"apiVersion":"example.com/v1","kind":"Owner","name":"o","uid":"%d","controller":true}]`, r.dice.Uint64())
		},
		"status": func(r request[T]) error {
			return errOf(r.Patch(r, r.key.Name, types.MergePatchType, []byte(r.kind.status(r.dice, r.step)), rest.PatchOptions{}, "status"))
		},
		"delete raw": func(r request[T]) error {
			path := fmt.Sprintf("/api/v1/namespaces/%s/%s/%s", r.key.Namespace, r.kind.resource.Plural, r.key.Name)
			return errOf(r.rest.Read(r, rest.Request{Method: http.MethodDelete, Path: path}))
		},
		"delete collection": func(r request[T]) error {
			return r.DeleteCollection(r, r.deleteOptions(), rest.ListOptions{LabelSelector: "app=" + r.app})
		},
	}
}

var podSpec = corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}}

func pods() *kind[*corev1.Pod] {
	k := &kind[*corev1.Pod]{
		resource: corev1client.PodResource,
		make:     func() *corev1.Pod { return &corev1.Pod{Spec: podSpec} },
		status:   func(_ *rand.Rand, step int) string { return fmt.Sprintf(`{"status":{"message":"%d"}}`, step) },
		fields: map[string]func(*corev1.Pod) bool{
			"spec.nodeName=":     func(p *corev1.Pod) bool { return p.Spec.NodeName == "" },
			"spec.nodeName=near": func(p *corev1.Pod) bool { return p.Spec.NodeName == "near" },
		},
		writes: commonWrites[*corev1.Pod](),
	}
	k.writes["bind"] = func(r request[*corev1.Pod]) error {
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: r.key.Name}, Target: corev1.ObjectReference{Name: oneOf(r.dice, "near", "far")}}
		core := corev1client.New(r.rest)
		if r.dice.IntN(2) == 0 {
			return errOf(core.Bindings(r.key.Namespace).Create(r, binding, rest.CreateOptions{}))
		}
		return core.Pods(r.key.Namespace).Bind(r, binding, rest.CreateOptions{})
	}
	k.writes["bind again"] = k.writes["bind"]
	k.writes["delete by eviction"] = func(r request[*corev1.Pod]) error {
		eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: r.key.Name}}
		return corev1client.New(r.rest).Pods(r.key.Namespace).Evict(r, eviction, rest.CreateOptions{})
	}
	return k
}

// Replication controllers can be scaled, answer a delete with a Status, and are orphaned by default.
func replicationControllers() *kind[*corev1.ReplicationController] {
	type rc = corev1.ReplicationController
	k := &kind[*rc]{
		resource: corev1client.ReplicationControllerResource,
		make: func() *rc {
			template := &corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"pod": "none"}}, Spec: podSpec}
			return &rc{Spec: corev1.ReplicationControllerSpec{Template: template}}
		},
		status: func(dice *rand.Rand, step int) string {
			return fmt.Sprintf(`{"status":{"replicas":%d,"observedGeneration":%d}}`, dice.IntN(2), step)
		},
		fields: map[string]func(*rc) bool{"status.replicas=0": func(c *rc) bool { return c.Status.Replicas == 0 }},
		writes: commonWrites[*rc](),
	}
	k.writes["scale"] = func(r request[*rc]) error {
		scale := &autoscalingv1.Scale{Spec: autoscalingv1.ScaleSpec{Replicas: int32(r.step) + 1}}
		scale.Name = r.key.Name
		return errOf(r.UpdateScale(r, r.key.Name, scale, rest.UpdateOptions{}))
	}
	return k
}
