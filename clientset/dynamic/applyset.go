package dynamic

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/rest"
)

// These names are those of the ApplySet specification.
const (
	setIDLabel           = "applyset.kubernetes.io/id"
	partOfLabel          = "applyset.kubernetes.io/part-of"
	toolingAnnotation    = "applyset.kubernetes.io/tooling"
	kindsAnnotation      = "applyset.kubernetes.io/contains-group-kinds"
	namespacesAnnotation = "applyset.kubernetes.io/additional-namespaces"
)

// These are Skiff's part of the stored format, which docs/manifests.md describes.
// The version in setTooling is the format's, and every release must read the earlier ones.
const (
	setTooling    = "skiff/v1"
	setManager    = "skiff-applyset"
	membersKey    = "members"
	maxMemberData = 1 << 20 // the server's limit for a Secret or a ConfigMap
)

var parentResources = map[string]typed.Resource{
	"secrets":    {Version: "v1", Kind: "Secret", Plural: "secrets", Namespaced: true},
	"configmaps": {Version: "v1", Kind: "ConfigMap", Plural: "configmaps", Namespaced: true},
}

// An applySet is a named set of objects, as its parent object records it.
//
// Labels get copied, so the parent also lists each member with its UID. A member
// is listed, with no UID, before it is applied, and stays listed until it has been
// deleted. So the list covers all that the set has made, wherever a run is cut off.
// Each write of the parent demands the version last seen, which makes a run that
// another has overtaken stop before it deletes anything.
type applySet struct {
	client  ResourceClient
	parent  identity
	id      string
	version string                 // the parent's resourceVersion, or "" while there is none
	members map[identity]types.UID // "" while an apply may be under way
	earlier map[identity]types.UID // the members before this run
}

// openSet reads the set of a name such as "shop" or "configmaps/shop". It writes nothing.
func (c *Client) openSet(ctx context.Context, name, namespace string) (*applySet, error) {
	plural, name, hasKind := strings.Cut(name, "/")
	if !hasKind {
		plural, name = "secrets", plural
	}
	resource, known := parentResources[strings.TrimSuffix(plural, "s")+"s"]
	if !known {
		return nil, fmt.Errorf("its parent must be in secrets or configmaps, not in %q", plural)
	}
	if faults := validation.IsDNS1123Subdomain(name); len(faults) > 0 {
		return nil, fmt.Errorf("the name is not valid: %s", faults[0])
	}
	parent := identity{schema.GroupKind{Kind: resource.Kind}, cmp.Or(namespace, "default"), name}
	hash := sha256.Sum256([]byte(strings.Join([]string{name, parent.namespace, resource.Kind, resource.Group}, ".")))
	s := &applySet{
		client: c.Resource(resource).Namespace(parent.namespace), parent: parent,
		id: "applyset-" + base64.RawURLEncoding.EncodeToString(hash[:]) + "-v1", members: map[identity]types.UID{},
	}
	stored, err := s.client.Get(ctx, name, rest.GetOptions{})
	switch {
	case failure.Absent(err):
		return s, nil
	case err != nil:
		return nil, err
	}
	if err := s.decode(stored); err != nil {
		return nil, fmt.Errorf("%s %w", Manifest{Object: stored}, err)
	}
	return s, nil
}

func (s *applySet) decode(parent *unstructured.Unstructured) (err error) {
	switch tooling := parent.GetAnnotations()[toolingAnnotation]; {
	case tooling == "":
		return fmt.Errorf("exists and is not the parent of a set, as it lacks the annotation %s; choose another name", toolingAnnotation)
	case !strings.HasPrefix(tooling, "skiff/"):
		return fmt.Errorf("is a set of the tool %s, and no other may change it; choose another name", tooling)
	case tooling != setTooling:
		return fmt.Errorf("has the format %s, and this release reads %s; use a later one", tooling, setTooling)
	case parent.GetLabels()[setIDLabel] != s.id:
		return fmt.Errorf("is a copy of another set's parent, as its label %s is not %s; delete it, or choose another name", setIDLabel, s.id)
	}
	data := []byte(at[string](parent.Object, "data", membersKey))
	if parent.GetKind() == "Secret" {
		data, err = base64.StdEncoding.AppendDecode(nil, data)
	}
	var members map[string]types.UID
	if err == nil {
		err = json.Unmarshal(data, &members)
	}
	if err != nil {
		return fmt.Errorf("has a damaged list of members; delete it to start the set anew: %w", err)
	}
	for key, uid := range members {
		parts := strings.Split(key, "/")
		if len(parts) != 3 || parts[0] == "" || parts[2] == "" {
			return fmt.Errorf("has the damaged member %q; delete it to start the set anew", key)
		}
		s.members[identity{schema.ParseGroupKind(parts[0]), parts[1], parts[2]}] = uid
	}
	s.version = parent.GetResourceVersion()
	return nil
}

func (s *applySet) encodeMembers() []byte {
	members := make(map[string]types.UID, len(s.members))
	for id, uid := range s.members {
		members[id.String()] = uid
	}
	data, _ := json.Marshal(members, json.Deterministic(true)) // admit has checked that the names are text
	return data
}

// admit lists the objects that are about to be applied, unless one cannot be a member.
func (s *applySet) admit(results []Result) error {
	s.earlier = maps.Clone(s.members)
	for _, r := range results {
		id, label := identityOf(r.Manifest.Object), r.Manifest.Object.GetLabels()[partOfLabel]
		switch {
		case id == s.parent:
			return r.Manifest.blame(fmt.Errorf("%s is the set's own parent; choose another name for the set", r.Manifest))
		case label != "" && label != s.id:
			return r.Manifest.blame(fmt.Errorf("%s has the label %s of another set; remove it", r.Manifest, partOfLabel))
		case !utf8.ValidString(id.String()):
			return r.Manifest.blame(fmt.Errorf("%q is not valid UTF-8", r.Manifest))
		}
		s.members[id] = ""
	}
	const uidLength = 36
	if len(s.encodeMembers())+uidLength*len(results) > maxMemberData {
		return fmt.Errorf("its %d members are more than one parent can list; split it", len(s.members))
	}
	return nil
}

// record lists what became of the admitted objects. One that was not written is
// listed as it was before, and one whose write had no answer stays without a UID.
func (s *applySet) record(results []Result) {
	for _, r := range results {
		id := identityOf(r.Manifest.Object)
		switch uid, wasMember := s.earlier[id]; {
		case r.Live != nil:
			s.members[id] = r.Live.GetUID()
		case r.Outcome != Failed && r.Outcome != Skipped: // it may have been written
		case wasMember:
			s.members[id] = uid
		default:
			delete(s.members, id)
		}
	}
}

// save writes the parent.
func (s *applySet) save(ctx context.Context) error {
	kinds, namespaces := map[string]bool{}, map[string]bool{}
	for id := range s.members {
		kinds[id.kind.String()], namespaces[id.namespace] = true, true
	}
	delete(namespaces, "")
	delete(namespaces, s.parent.namespace)
	list := func(set map[string]bool) string { return strings.Join(slices.Sorted(maps.Keys(set)), ",") }

	members := string(s.encodeMembers())
	if s.parent.kind.Kind == "Secret" {
		members = base64.StdEncoding.EncodeToString([]byte(members))
	}
	parent := s.parent.stub("v1")
	parent.Object["data"] = map[string]any{membersKey: members}
	parent.SetResourceVersion(s.version)
	parent.SetLabels(map[string]string{setIDLabel: s.id})
	parent.SetAnnotations(map[string]string{toolingAnnotation: setTooling, kindsAnnotation: list(kinds), namespacesAnnotation: list(namespaces)})

	write := func() (err error) {
		var stored *unstructured.Unstructured
		if s.version == "" { // an apply would overwrite a parent that has appeared since
			stored, err = s.client.Create(ctx, parent, rest.CreateOptions{FieldManager: setManager})
		} else {
			stored, err = s.client.Apply(ctx, parent, rest.ApplyOptions{FieldManager: setManager, Force: true})
		}
		if err == nil {
			s.version = stored.GetResourceVersion()
		}
		return err
	}
	err := retry(ctx, write, func(err error) bool { return isBusy(parent, err) })
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("the set %q has changed since this run read it; is another run under way? %w", s.parent.name, err)
	}
	if err != nil {
		return fmt.Errorf("record the set %q: %w", s.parent.name, err)
	}
	return nil
}

// labelled returns a shallow copy of obj with the label of a member.
func (s *applySet) labelled(obj *unstructured.Unstructured) *unstructured.Unstructured {
	obj = withOwnMetadata(obj)
	metadata := at[map[string]any](obj.Object, "metadata")
	metadata["labels"] = overlay(at[map[string]any](metadata, "labels"), map[string]any{partOfLabel: s.id})
	return obj
}

// checkUnclaimed refuses an object that belongs to another set.
func (s *applySet) checkUnclaimed(r *Result) error {
	if other := r.Before.GetLabels()[partOfLabel]; other != "" && other != s.id {
		return fmt.Errorf("%s belongs to another set, %s; set Force to move it", r.Manifest, other)
	}
	return nil
}
