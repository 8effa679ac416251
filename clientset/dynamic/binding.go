package dynamic

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// withLiveBinding returns a volume or a claim that says no more about being bound
// than the live one does, if there is one. A file that was saved with its binding
// would lose the claim and have the volume's data deleted.
func withLiveBinding(manifest, live *unstructured.Unstructured) *unstructured.Unstructured {
	var current map[string]any
	if live != nil {
		current = live.Object
	}
	switch kind := kindOf(manifest); {
	case kind == "PersistentVolume" && at[string](manifest.Object, "spec", "claimRef", "uid") != "":
		manifest = &unstructured.Unstructured{Object: overlay(nil, manifest.Object)}
		ref, bound := at[map[string]any](manifest.Object, "spec", "claimRef"), at[map[string]any](current, "spec", "claimRef")
		loosen(ref)
		if bound["uid"] != nil && sameClaim(ref, bound) {
			ref["uid"] = bound["uid"]
		}
	case kind == "PersistentVolumeClaim" && at[string](current, "metadata", "annotations", bindCompletedAnnotation) == "":
		manifest = &unstructured.Unstructured{Object: overlay(nil, manifest.Object)}
		delete(at[map[string]any](manifest.Object, "metadata", "annotations"), bindCompletedAnnotation)
	}
	return manifest
}

// checkClaimStays refuses to point a bound volume at another claim. An apply changes
// the name and leaves the old claim's UID, so the volume would count as released.
func checkClaimStays(r *Result) error {
	if r.Before == nil || kindOf(r.Before) != "PersistentVolume" {
		return nil
	}
	wanted, bound := at[map[string]any](r.Manifest.Object.Object, "spec", "claimRef"), at[map[string]any](r.Before.Object, "spec", "claimRef")
	clearsUID := wanted["uid"] == ""
	if wanted["name"] == nil || clearsUID || bound["uid"] == nil || sameClaim(wanted, bound) {
		return nil
	}
	return fmt.Errorf("%s is bound to the claim %s/%s, and naming another would release it, which may delete its data; to move it, remove its spec.claimRef first",
		r.Manifest, bound["namespace"], bound["name"])
}

func sameClaim(a, b map[string]any) bool {
	return at[string](a["name"]) == at[string](b["name"]) && at[string](a["namespace"]) == at[string](b["namespace"])
}
