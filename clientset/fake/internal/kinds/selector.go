package kinds

import (
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
)

// unsetFields gives what a real server selects on where a built-in field is
// absent: the zero that JSON omits, or the server's default.
var unsetFields = map[string]string{
	"jobs status.successful":                 "0",
	"nodes spec.unschedulable":               "false",
	"pods spec.hostNetwork":                  "false",
	"pods spec.restartPolicy":                "Always",
	"pods spec.schedulerName":                "default-scheduler",
	"replicationcontrollers status.replicas": "0",
	"secrets type":                           "Opaque",
	"services spec.type":                     "ClusterIP",
}

// CheckSelector refuses a field selector that a real server would.
func (k *Kind) CheckSelector(selector fields.Selector) error {
	for _, term := range selector.Requirements() {
		_, known := k.Fields[term.Field]
		if !known && term.Field != "metadata.name" && (term.Field != "metadata.namespace" || !k.selectsNamespace()) {
			return apierrors.NewBadRequest("field label not supported: " + term.Field)
		}
	}
	return nil
}

// selectsNamespace reports whether a selector may name the namespace. Built-in
// kinds allow it by default, but not all that list fields of their own do.
func (k *Kind) selectsNamespace() bool {
	if !k.Custom() && len(k.Fields) == 0 {
		return true
	}
	return k.Namespaced && k.Group != "certificates.k8s.io"
}

// SelectableFields returns the values in obj that a field selector can match.
func (k *Kind) SelectableFields(obj *unstructured.Unstructured) fields.Set {
	set := fields.Set{"metadata.name": obj.GetName(), "metadata.namespace": obj.GetNamespace()}
	for label, path := range k.Fields {
		switch value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, strings.Split(path, ".")...); {
		case value != nil && (value != "" || k.Custom()):
			set[label] = fmt.Sprint(value)
		case k.Custom():
			set[label] = ""
		case label == "source": // of an Event
			set[label], _ = obj.Object["reportingComponent"].(string)
		default:
			set[label] = unsetFields[k.Plural+" "+label]
		}
	}
	return set
}
