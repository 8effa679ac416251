package controller

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/cache"
	"github.com/kubeskiff/skiff/internal/cache/store"
	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/codec/jsontags"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/rest"
)

// SetCondition is meta.SetStatusCondition with the generation of obj filled in. It
// reports whether the conditions have changed.
func SetCondition(obj metav1.Object, conditions *[]metav1.Condition, condition metav1.Condition) (changed bool) {
	condition.ObservedGeneration = obj.GetGeneration()
	return meta.SetStatusCondition(conditions, condition)
}

// SaveStatus writes the status of obj, which is the object being reconciled, unless it
// is as it was loaded or last saved.
//
// A condition in status.conditions that has been set without an observedGeneration,
// as by meta.SetStatusCondition, first gets the object's generation.
//
// After a write, obj has the new resourceVersion and the present finalizers. The pass's
// own changes of finalizers cause no conflict. Anybody else's change does, and the
// reconcile should return it.
func SaveStatus(ctx context.Context, obj typed.Object) error {
	p, err := activePass(ctx)
	if err == nil {
		err = p.saveStatus(ctx, obj)
	}
	if err != nil {
		return fmt.Errorf("save the status of %q: %w", verbs.NameOf(obj), err)
	}
	return nil
}

func (p *pass) saveStatus(ctx context.Context, obj codec.Object) error {
	p.ownerMu.Lock()
	defer p.ownerMu.Unlock()
	stored := p.saved
	if stored == nil {
		stored = cache.Of(p.controller.primary).Store.Object(p.entry, store.Shared|store.Passing)
	}
	if reflect.TypeOf(obj) != reflect.TypeOf(stored) || verbs.NameOf(obj) == "" || obj.GetUID() != p.owner.UID {
		return errors.New("it is not the object that is being reconciled")
	}
	status, ok := statusOf(obj)
	if !ok {
		return fmt.Errorf("%T has no status", obj)
	}
	before, _ := statusOf(stored)
	stampConditions(status, before, obj.GetGeneration())
	if sameJSON(status, before) {
		return nil
	}

	version, finalizers := p.latest(obj)
	if version == "" {
		return errors.New("it has no resourceVersion")
	}
	obj.SetResourceVersion(version)
	obj.SetFinalizers(slices.Clone(finalizers))
	saved, err := p.ownerEndpoint().Sub("status").Update(ctx, p.key.Name, obj, rest.UpdateOptions{FieldManager: p.controller.opts.Name})
	if err != nil {
		return err
	}
	p.revised(version, saved)
	p.saved = saved
	obj.SetResourceVersion(saved.GetResourceVersion())
	return nil
}

// statusOf returns an object's status, and whether its type can have one.
func statusOf(obj codec.Object) (status any, ok bool) {
	if u, ok := obj.(*unstructured.Unstructured); ok {
		return u.Object["status"], true
	}
	return memberOf(obj, "status")
}

// memberOf returns the field of a struct, or the entry of a map, with a JSON name.
func memberOf(v any, name string) (member any, ok bool) {
	if m, ok := v.(map[string]any); ok {
		return m[name], true
	}
	value := reflect.Indirect(reflect.ValueOf(v))
	if value.Kind() != reflect.Struct {
		return nil, false
	}
	field := jsontags.Member(value.Type(), name)
	if field.Type == nil {
		return nil, false
	}
	value, err := value.FieldByIndexErr(field.Index)
	if err != nil { // it is in an embedded pointer that is nil
		return nil, true
	}
	return value.Interface(), true
}

// stampConditions fills in the generation of the conditions that have none. One that is
// stored so is left alone, since it may be another controller's.
func stampConditions(status, stored any, generation int64) {
	conditions, _ := memberOf(status, "conditions")
	storedConditions, _ := memberOf(stored, "conditions")
	switch conditions := conditions.(type) {
	case []metav1.Condition:
		before, _ := storedConditions.([]metav1.Condition)
		for i, c := range conditions {
			if c.ObservedGeneration == 0 && !slices.Contains(before, c) {
				conditions[i].ObservedGeneration = generation
			}
		}
	case []any:
		before, _ := storedConditions.([]any)
		for _, item := range conditions {
			c, ok := item.(map[string]any)
			if ok && generation != 0 && c["observedGeneration"] == nil && !slices.ContainsFunc(before, func(b any) bool { return sameJSON(b, c) }) {
				c["observedGeneration"] = generation
			}
		}
	}
}

// sameJSON reports whether two values would be sent alike. Times, for one, lose their
// fractions of a second.
func sameJSON(a, b any) bool {
	if reflect.DeepEqual(a, b) {
		return true
	}
	first, firstErr := codec.MarshalJSON(a)
	second, secondErr := codec.MarshalJSON(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}
