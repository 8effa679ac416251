package registry

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeskiff/skiff/clientset/fake/internal/store"
)

// List is one page of objects.
type List struct {
	metav1.ListMeta
	Items []*Object
}

// List returns the objects that match. Both of the options' selectors must be set.
func (r *Registry) List(t Target, options *internalversion.ListOptions) (*List, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.list(t, options)
}

func (r *Registry) list(t Target, options *internalversion.ListOptions) (*List, error) {
	from, err := r.startOfPage(t, options)
	if err != nil {
		return nil, err
	}
	snapshot, ok := r.store.At(t.Kind.Storage(), from.Revision)
	if !ok {
		expired := tooOld(from.Revision)
		if options.Continue != "" {
			from.Revision = 0
			expired.ErrStatus.Continue = from.String()
		}
		return nil, expired
	}
	limit := options.Limit
	if options.ResourceVersion == "0" && options.Continue == "" {
		limit = 0 // a real server's cache ignores it here
	}
	list := &List{ListMeta: metav1.ListMeta{ResourceVersion: formatRevision(from.Revision)}}
	last := store.Key{Resource: t.Kind.Storage(), Namespace: from.Namespace, Name: from.Name}
	for entry := range snapshot.Scan(narrowest(snapshot, options), t.Namespace, last) {
		if limit > 0 && int64(len(list.Items)) == limit {
			next := position{from.Revision, last.Namespace, last.Name, from.Listed + limit}
			list.Continue = next.String()
			if options.LabelSelector.Empty() && options.FieldSelector.Empty() {
				list.RemainingItemCount = new(max(int64(snapshot.Len(t.Namespace))-next.Listed, 1))
			}
			break
		}
		last = entry.Key
		obj, err := r.selected(t, options, entry.Object)
		if err != nil {
			return nil, err
		}
		if obj != nil {
			list.Items = append(list.Items, obj)
		}
	}
	return list, nil
}

// narrowest returns the rarest term that all the selected objects have.
func narrowest(snapshot *store.Snapshot, options *internalversion.ListOptions) (term store.Term) {
	if name, ok := options.FieldSelector.RequiresExactMatch("metadata.name"); ok {
		return store.WithName(name)
	}
	requirements, _ := options.LabelSelector.Requirements()
	for _, requirement := range requirements {
		value, exact := options.LabelSelector.RequiresExactMatch(requirement.Key())
		if label := store.WithLabel(requirement.Key(), value); exact && snapshot.Count(label) < snapshot.Count(term) {
			term = label
		}
	}
	return term
}

// selected returns a stored object in the target's version, or nil if there is
// none or the request does not ask for it.
func (r *Registry) selected(t Target, options *internalversion.ListOptions, obj *Object) (*Object, error) {
	if obj == nil || t.Namespace != "" && obj.GetNamespace() != t.Namespace {
		return nil, nil
	}
	if !options.LabelSelector.Empty() && !options.LabelSelector.Matches(labels.Set(obj.GetLabels())) {
		return nil, nil
	}
	obj, err := r.read(t.Kind, obj)
	if err != nil || !options.FieldSelector.Empty() && !options.FieldSelector.Matches(t.Kind.SelectableFields(obj)) {
		return nil, err
	}
	return obj, nil
}

// A position is the content of a continue token. Revision 0 means the latest.
type position struct {
	Revision        uint64
	Namespace, Name string // of the last object already listed
	Listed          int64
}

func (p position) String() string {
	data, _ := json.Marshal(p) // cannot fail
	return base64.RawURLEncoding.EncodeToString(data)
}

func (r *Registry) startOfPage(t Target, options *internalversion.ListOptions) (position, error) {
	asked, err := r.reached(options.ResourceVersion)
	if err != nil {
		return position{}, err
	}
	from := position{Namespace: t.Namespace}
	switch match := options.ResourceVersionMatch; {
	case options.Continue != "" && asked != 0:
		return position{}, apierrors.NewBadRequest("a list with a continue token cannot name a resourceVersion")
	case options.Continue != "":
		data, err := base64.RawURLEncoding.DecodeString(options.Continue)
		if err != nil || json.Unmarshal(data, &from) != nil || from.Revision > r.store.Revision() {
			return position{}, apierrors.NewBadRequest("the continue token is not valid")
		}
	case match == metav1.ResourceVersionMatchExact, match == "" && options.Limit > 0:
		from.Revision = asked
	}
	if from.Revision == 0 {
		from.Revision = r.store.Revision()
	}
	return from, nil
}

// reached parses a resourceVersion that the store must already have passed.
func (r *Registry) reached(resourceVersion string) (uint64, error) {
	revision, err := parseRevision(resourceVersion)
	if err != nil || revision <= r.store.Revision() {
		return revision, err
	}
	tooNew := apierrors.NewTimeoutError(fmt.Sprintf("Too large resource version: %d, current: %d", revision, r.store.Revision()), 1)
	tooNew.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: metav1.CauseTypeResourceVersionTooLarge, Message: "Too large resource version"}}
	return 0, tooNew
}

func tooOld(revision uint64) *apierrors.StatusError {
	return apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %d", revision))
}

func parseRevision(resourceVersion string) (uint64, error) {
	if resourceVersion == "" {
		return 0, nil
	}
	revision, err := strconv.ParseUint(resourceVersion, 10, 64)
	if err != nil {
		return 0, apierrors.NewBadRequest(fmt.Sprintf("invalid resource version %q", resourceVersion))
	}
	return revision, nil
}

func formatRevision(revision uint64) string { return strconv.FormatUint(revision, 10) }

// atRevision returns obj as its removal at a revision shows it.
func atRevision(obj *Object, revision uint64) *Object {
	obj = withOwnMetadata(obj)
	obj.SetResourceVersion(formatRevision(revision))
	return obj
}
