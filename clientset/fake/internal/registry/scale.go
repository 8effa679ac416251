package registry

import (
	"cmp"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeskiff/skiff/clientset/fake/internal/kinds"
)

// scaleOf returns obj's Scale.
func scaleOf(kind *kinds.Kind, obj *Object) (*Object, error) {
	wanted, ok := get(obj, kind.Scale.Spec...).(int64)
	if !ok && !kind.Custom() {
		wanted = 1 // what an unset count means for every built-in kind
	}
	actual, _ := get(obj, kind.Scale.Status...).(int64)
	selector, err := selectorOf(kind, obj)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return kinds.Scale.Normalize(&autoscalingv1.Scale{
		ObjectMeta: metav1.ObjectMeta{
			Name: obj.GetName(), Namespace: obj.GetNamespace(), UID: obj.GetUID(),
			ResourceVersion: obj.GetResourceVersion(), CreationTimestamp: obj.GetCreationTimestamp(),
		},
		Spec:   autoscalingv1.ScaleSpec{Replicas: int32(wanted)},
		Status: autoscalingv1.ScaleStatus{Replicas: int32(actual), Selector: selector},
	})
}

// selectorOf returns obj's pod selector as text. A custom kind holds it as
// text, a ReplicationController as labels, and the others as a LabelSelector.
func selectorOf(kind *kinds.Kind, obj *Object) (string, error) {
	value := get(obj, kind.Scale.Selector...)
	content, ok := value.(map[string]any)
	if kind.Custom() || !ok {
		text, _ := value.(string)
		return text, nil
	}
	if set, ok, _ := unstructured.NestedStringMap(obj.Object, kind.Scale.Selector...); ok {
		return labels.Set(set).String(), nil
	}
	structured, err := As[metav1.LabelSelector](&Object{Object: content})
	if err != nil {
		return "", err
	}
	selector, err := metav1.LabelSelectorAsSelector(structured)
	if err != nil {
		return "", err
	}
	return selector.String(), nil
}

// editScale lets change edit old's Scale, and returns old with the outcome,
// ownership of the replica count included.
func editScale(kind *kinds.Kind, old *Object, change func(live *Object) (*Object, error)) (*Object, error) {
	paths := managedfields.ResourcePathMappings{kind.GroupVersion().String(): toPath(kind.Scale.Spec)}
	for _, entry := range old.GetManagedFields() {
		paths[entry.APIVersion] = toPath(kind.Scale.Spec)
	}
	ownership := managedfields.NewScaleHandler(old.GetManagedFields(), kind.GroupVersion(), paths)
	scale, err := scaleOf(kind, old)
	if err != nil {
		return nil, err
	}
	owners, err := ownership.ToSubresource()
	if err != nil {
		return nil, err
	}
	scale.SetManagedFields(owners)

	scale, err = change(scale)
	if err != nil {
		return nil, err
	}
	replicas, _ := get(scale, "spec", "replicas").(int64)
	if errs := validation.ValidateNonnegativeField(replicas, field.NewPath("spec", "replicas")); len(errs) > 0 {
		return nil, apierrors.NewInvalid(kinds.Scale.GroupKind(), scale.GetName(), errs)
	}
	if uid := scale.GetUID(); uid != "" {
		if err := checkPreconditions(Target{Kind: kind, Name: old.GetName()}, old, &metav1.Preconditions{UID: &uid}); err != nil {
			return nil, err
		}
	}
	owners, err = ownership.ToParent(scale.GetManagedFields())
	if err != nil {
		return nil, err
	}
	obj := old.DeepCopy()
	set(obj, replicas, kind.Scale.Spec...)
	obj.SetManagedFields(owners)
	obj.SetResourceVersion(cmp.Or(scale.GetResourceVersion(), old.GetResourceVersion()))
	return obj, nil
}
