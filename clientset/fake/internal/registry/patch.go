package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/mergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kubeskiff/skiff/clientset/fake/internal/kinds"
)

const (
	maxPatchOperations = 10_000 // as on a real server
	maxPatchedBytes    = 16 << 20
)

// PatchTypes returns the kinds of patch that a kind takes.
func PatchTypes(kind *kinds.Kind) []types.PatchType {
	all := []types.PatchType{types.JSONPatchType, types.MergePatchType, types.ApplyYAMLPatchType}
	if !kind.Custom() {
		all = append(all, types.StrategicMergePatchType)
	}
	return all
}

// Patch changes an object with one of its PatchTypes, and reports whether an
// apply created it.
func (r *Registry) Patch(w Write, patchType types.PatchType) (obj *Object, created bool, err error) {
	r.mu.Lock()
	defer r.unlock()
	if patchType == types.ApplyYAMLPatchType {
		return r.edit(w, true, func(live *Object) (*Object, error) { return r.apply(w, live) })
	}
	return r.edit(w, false, func(live *Object) (*Object, error) {
		data, err := json.Marshal(live.Object)
		if err != nil {
			return nil, err
		}
		data, err = patch(w.BodyKind(), data, patchType, w.Body)
		if err != nil {
			return nil, err
		}
		patched, err := w.decode(data)
		if err != nil {
			return nil, apierrors.NewInvalid(schema.GroupKind{}, "", field.ErrorList{
				field.Invalid(field.NewPath("patch"), field.OmitValueType{}, err.Error()),
			})
		}
		return r.track(w, live, patched), nil
	})
}

func patch(kind *kinds.Kind, document []byte, patchType types.PatchType, body []byte) ([]byte, error) {
	if patchType == types.JSONPatchType {
		return applyJSONPatch(document, body)
	}
	if err := json.Unmarshal(body, new(map[string]any)); err != nil {
		return nil, undecodablePatch(err)
	}
	if patchType == types.MergePatchType {
		return jsonpatch.MergePatch(document, body)
	}
	patched, err := strategicpatch.StrategicMergePatch(document, body, kind.New())
	among := func(errs ...error) bool { return slices.Contains(errs, err) } // the library does not wrap them
	switch {
	case among(mergepatch.ErrBadJSONDoc, mergepatch.ErrBadPatchFormatForPrimitiveList, mergepatch.ErrBadPatchFormatForRetainKeys,
		mergepatch.ErrBadPatchFormatForSetElementOrderList, mergepatch.ErrUnsupportedStrategicMergePatchFormat):
		return nil, undecodablePatch(err)
	case among(mergepatch.ErrNoListOfLists, mergepatch.ErrPatchContentNotMatchRetainKeys):
		return nil, inapplicablePatch(err)
	}
	return patched, err
}

func applyJSONPatch(document, body []byte) ([]byte, error) {
	operations, err := jsonpatch.DecodePatch(body)
	if err != nil {
		return nil, undecodablePatch(err)
	}
	if len(operations) > maxPatchOperations {
		return nil, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("a JSON patch may have %d operations", maxPatchOperations))
	}
	// Each copy can double the document, and the library's own limit is a
	// global, so the patch is applied in runs that end at a copy.
	start := 0
	for i, operation := range operations {
		if operation.Kind() != "copy" && i < len(operations)-1 {
			continue
		}
		document, err = operations[start : i+1].Apply(document)
		if err != nil {
			return nil, inapplicablePatch(err)
		}
		if len(document) > maxPatchedBytes {
			return nil, inapplicablePatch(errors.New("its copies make the object too large"))
		}
		start = i + 1
	}
	return document, nil
}

func undecodablePatch(err error) error {
	return apierrors.NewBadRequest("error decoding patch: " + err.Error())
}

func inapplicablePatch(err error) error {
	return Failure(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid, "the patch cannot be applied: "+err.Error())
}

func (r *Registry) apply(w Write, live *Object) (*Object, error) {
	manager, err := r.fieldManager(w.Target)
	if err != nil {
		return nil, err
	}
	unmarshal := yaml.Unmarshal
	if w.FieldValidation == metav1.FieldValidationStrict {
		unmarshal = yaml.UnmarshalStrict
	}
	intent := &Object{Object: map[string]any{}}
	if err := unmarshal(w.Body, &intent.Object); err != nil {
		return nil, undecodablePatch(err)
	}
	merged, err := manager.Apply(live, intent, w.Manager, w.Force)
	if err != nil {
		return nil, err
	}
	obj, err := w.BodyKind().Normalize(merged.(*Object).Object)
	if err != nil {
		return nil, err
	}
	return w.BodyKind().Default(obj), nil
}
