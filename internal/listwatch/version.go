package listwatch

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/rest"
)

// Compare orders two resourceVersions of one resource. It is not ok for
// versions that have no order, which an aggregated API may use.
func Compare(a, b string) (order int, ok bool) {
	if a == "" || b == "" {
		return 0, false
	}
	order, err := resourceversion.CompareResourceVersion(a, b)
	return order, err == nil
}

// LatestVersion asks the server how far a resource has come. It returns "" to a
// client that may not list.
//
// With a selector, a server may read every object before it finds one that matches.
// So the field selector is sent only where it names one object, or the client's
// role turns out to depend on it.
func LatestVersion(ctx context.Context, e *verbs.Endpoint, fieldSelector string) (string, error) {
	ask := func(selector string) (metav1.ListMeta, error) {
		return e.Metadata().Page(ctx, rest.ListOptions{FieldSelector: selector, Limit: 1}, func(codec.Wire) error { return nil })
	}
	first := ""
	if soleName(e, fieldSelector) != "" {
		first = fieldSelector
	}
	list, err := ask(first)
	if failure.Refused(err) && first != fieldSelector {
		list, err = ask(fieldSelector)
	}
	if failure.Refused(err) || failure.Unreadable(err) {
		return "", nil
	}
	return list.ResourceVersion, err
}

func soleName(e *verbs.Endpoint, fieldSelector string) string {
	selector, err := fields.ParseSelector(fieldSelector)
	if err != nil || e.Resource.Namespaced && e.Namespace == "" {
		return ""
	}
	name, _ := selector.RequiresExactMatch(metav1.ObjectNameField)
	return name
}
