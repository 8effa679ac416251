package kinds

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// ValidateMetadata returns what a real server finds wrong with obj's metadata.
// For a new object, old is nil.
func (k *Kind) ValidateMetadata(obj, old *unstructured.Unstructured) field.ErrorList {
	path, rule := field.NewPath("metadata"), pathSegment
	if old == nil { // a name never changes, so it is checked once
		rule = k.nameRule(obj)
	}
	errs := validation.ValidateObjectMetaAccessor(obj, k.Namespaced, rule, path)
	if old != nil {
		errs = append(errs, validation.ValidateObjectMetaAccessorUpdate(obj, old, path)...)
	}
	for i, name := range obj.GetFinalizers() {
		if k.QualifiedFinalizers && unqualified(name) {
			errs = append(errs, field.Invalid(path.Child("finalizers").Index(i), name, "name is neither a standard finalizer name nor is it fully qualified"))
		}
	}
	return errs
}

// FinalizerWarnings returns a real server's warnings about the finalizers that
// a custom object has gained since old, which may be nil.
func (k *Kind) FinalizerWarnings(obj, old *unstructured.Unstructured) (warnings []string) {
	for _, name := range slices.Sorted(slices.Values(obj.GetFinalizers())) {
		if !k.Custom() || !unqualified(name) || old != nil && slices.Contains(old.GetFinalizers(), name) {
			continue
		}
		wanted := "a domain-qualified finalizer name"
		if strings.Contains(name, ".") {
			wanted += " including a path (/)"
		}
		warnings = append(warnings, fmt.Sprintf("metadata.finalizers: %q: prefer %s to avoid accidental conflicts with other finalizer writers", name, wanted))
	}
	return warnings
}

func unqualified(finalizer string) bool {
	standard := []string{string(corev1.FinalizerKubernetes), metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents}
	return !strings.Contains(finalizer, "/") && !slices.Contains(standard, finalizer)
}

// nameRule returns the rule for obj's name, which for a few kinds depends on its spec.
func (k *Kind) nameRule(obj *unstructured.Unstructured) validation.ValidateNameFunc {
	spec := func(name string) string {
		text, _, _ := unstructured.NestedString(obj.Object, "spec", name)
		return text
	}
	if k.Custom() {
		return validation.NameIsDNSSubdomain
	}
	if k.Group == "rbac.authorization.k8s.io" || k.legacyEvent() {
		return pathSegment
	}
	switch k.Storage().String() {
	case "namespaces", "services", "statefulsets.apps":
		return validation.NameIsDNSLabel
	case "certificatesigningrequests.certificates.k8s.io", "poddisruptionbudgets.policy":
		return pathSegment
	case "cronjobs.batch": // leaves room for the suffix of its Jobs
		return subdomainUpTo(52)
	case "jobs.batch": // becomes a label of its pods, unless it brings its own selector
		if manual, _, _ := unstructured.NestedBool(obj.Object, "spec", "manualSelector"); !manual {
			return subdomainUpTo(content.LabelValueMaxLength)
		}
	case "leasecandidates.coordination.k8s.io":
		return func(name string, _ bool) []string { return utilvalidation.IsConfigMapKey(name) }
	case "ipaddresses.networking.k8s.io":
		return ipAddress
	case "storageversions.internal.apiserver.k8s.io":
		return groupAndResource
	case "clustertrustbundles.certificates.k8s.io":
		return signedBy(spec("signerName"))
	case "apiservices.apiregistration.k8s.io":
		return exactly(spec("version") + "." + spec("group"))
	}
	return validation.NameIsDNSSubdomain
}

// legacyEvent reports whether k is a version of Event from before servers checked their metadata.
func (k *Kind) legacyEvent() bool {
	return k.Storage() == corev1.Resource("events") && k.GroupVersion().String() != "events.k8s.io/v1"
}

func pathSegment(name string, prefix bool) []string {
	if prefix {
		return content.IsPathSegmentPrefix(name)
	}
	return content.IsPathSegmentName(name)
}

func subdomainUpTo(length int) validation.ValidateNameFunc {
	return func(name string, prefix bool) []string {
		if !prefix && len(name) > length {
			return []string{utilvalidation.MaxLenError(length)}
		}
		return validation.NameIsDNSSubdomain(name, prefix)
	}
}

func ipAddress(name string, _ bool) (problems []string) {
	for _, err := range utilvalidation.IsValidIP(nil, name) {
		problems = append(problems, err.Detail)
	}
	return problems
}

func groupAndResource(name string, _ bool) []string {
	dot := strings.LastIndex(name, ".")
	if dot < 0 {
		return []string{"must have the form <group>.<resource>"}
	}
	return append(content.IsDNS1123Subdomain(name[:dot]), utilvalidation.IsDNS1035Label(name[dot+1:])...)
}

func signedBy(signer string) validation.ValidateNameFunc {
	return func(name string, prefix bool) []string {
		start := strings.ReplaceAll(signer, "/", ":") + ":"
		if signer == "" {
			start = ""
		}
		rest, ok := strings.CutPrefix(name, start)
		if !ok {
			return []string{fmt.Sprintf("must start with %q, after spec.signerName", start)}
		}
		return validation.NameIsDNSSubdomain(rest, prefix)
	}
}

func exactly(wanted string) validation.ValidateNameFunc {
	return func(name string, prefix bool) []string {
		if name != wanted {
			return []string{fmt.Sprintf("must be %q, after spec.version and spec.group", wanted)}
		}
		return pathSegment(name, prefix)
	}
}
