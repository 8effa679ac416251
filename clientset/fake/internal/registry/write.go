package registry

import (
	"crypto/rand"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeskiff/skiff/clientset/fake/internal/kinds"
	"github.com/kubeskiff/skiff/clientset/fake/internal/store"
)

// Write is a create, update or patch.
type Write struct {
	Caller
	Target
	Body            []byte // JSON; for an apply, YAML
	Manager         string
	DryRun, Force   bool
	FieldValidation string
}

// decode reads an object of the kind that w sends, under w's field
// validation, and gives it its defaults.
func (w Write) decode(data []byte) (*Object, error) {
	kind := w.BodyKind()
	obj, unknown, err := kind.Decode(data)
	if len(unknown) > 0 && w.FieldValidation == metav1.FieldValidationStrict {
		err = runtime.NewStrictDecodingError(unknown)
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the body cannot be handled as a %s: %v", kind.Kind, err))
	}
	if w.FieldValidation != metav1.FieldValidationIgnore {
		for _, problem := range unknown {
			w.Warn(problem.Error())
		}
	}
	return kind.Default(obj), nil
}

// place checks that obj belongs at the target, and gives it the target's namespace.
func (t Target) place(obj *Object) error {
	if t.Name != "" && obj.GetName() != t.Name {
		return apierrors.NewBadRequest(fmt.Sprintf("the object is named %q, but the URL names %q", obj.GetName(), t.Name))
	}
	if namespace := obj.GetNamespace(); t.Kind.Namespaced && namespace != "" && namespace != t.Namespace {
		return apierrors.NewBadRequest(fmt.Sprintf("the object is in namespace %q, but the URL names %q", namespace, t.Namespace))
	}
	obj.SetNamespace(t.Namespace)
	return nil
}

// Create stores a new object.
func (r *Registry) Create(w Write) (*Object, error) {
	obj, err := w.decode(w.Body)
	if err != nil {
		return nil, err
	}
	if err := w.place(obj); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.unlock()
	return w.persist(func() (*Object, error) { return r.create(w, r.track(w, w.Kind.Empty(), obj.DeepCopy()), false) })
}

// create stores obj. If an update or an apply brought it here, that is an upsert.
func (r *Registry) create(w Write, obj *Object, upsert bool) (*Object, error) {
	if crd := r.store.Get(store.Key{Resource: definitions, Name: w.Kind.Resource().String()}); crd != nil && deleting(crd) {
		return nil, apierrors.NewForbidden(w.Kind.Resource(), obj.GetName(), errors.New("its CustomResourceDefinition is being deleted"))
	}
	obj.SetUID("")
	obj.SetCreationTimestamp(metav1.Time{})
	obj.SetDeletionTimestamp(nil)
	obj.SetDeletionGracePeriodSeconds(nil)
	obj, err := r.admit(r.hooks.Mutating, w.attempt(obj, nil))
	if err != nil {
		return nil, err
	}
	if w.Kind.Generation {
		obj.SetGeneration(0)
	}
	stamp(w.Kind, obj)
	w.Name = r.name(w.Target, obj)
	prepareCreate(w.Kind, obj)
	obj, err = r.accept(w, obj, nil)
	switch {
	case err != nil:
		return nil, err
	case obj.GetResourceVersion() != "" && !w.DryRun && !upsert:
		return nil, errors.New("resourceVersion should not be set on objects to be created")
	case r.store.Get(w.key()) != nil:
		return nil, apierrors.NewAlreadyExists(w.Kind.Resource(), w.Name)
	}
	return r.commit(w, obj)
}

// stamp fills in the metadata that a server assigns, where obj lacks it.
func stamp(kind *kinds.Kind, obj *Object) {
	if obj.GetUID() == "" {
		obj.SetUID(newUID())
	}
	if obj.GetCreationTimestamp().Time.IsZero() {
		obj.SetCreationTimestamp(metav1.Now())
	}
	if kind.Generation && obj.GetGeneration() == 0 {
		obj.SetGeneration(1)
	}
}

// newUID returns a random UUID.
func newUID() types.UID {
	var b [16]byte
	rand.Read(b[:])
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return types.UID(fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]))
}

// name returns obj's name, after generating a free one if obj asks for that.
func (r *Registry) name(t Target, obj *Object) string {
	const maxPrefix, suffix = 58, 5
	prefix := obj.GetGenerateName()
	for obj.GetName() == "" && prefix != "" {
		t.Name = prefix[:min(len(prefix), maxPrefix)] + utilrand.String(suffix)
		if r.store.Get(t.key()) == nil {
			obj.SetName(t.Name)
		}
	}
	return obj.GetName()
}

// validate returns obj in its stored form, after checking its metadata. For a
// new object, old is nil.
func validate(kind *kinds.Kind, obj, old *Object) (*Object, error) {
	if errs := kind.ValidateMetadata(obj, old); len(errs) > 0 {
		return nil, apierrors.NewInvalid(kind.GroupKind(), obj.GetName(), errs)
	}
	if kind.Resource() == definitions {
		if _, err := kinds.Defined(obj); err != nil {
			return nil, err
		}
	}
	return kind.Normalize(obj.Object)
}

// accept returns a client's object as it is to be stored, if the server's own
// checks and the validating hooks pass it.
func (r *Registry) accept(w Write, obj, old *Object) (*Object, error) {
	obj, err := validate(w.Kind, obj, old)
	if err != nil {
		return nil, err
	}
	if w.Subresource == "" {
		for _, warning := range w.Kind.FinalizerWarnings(obj, old) {
			w.Warn(warning)
		}
	}
	if old != nil && w.Subresource != "status" && newGeneration(w.Kind, old, obj) {
		obj.SetGeneration(old.GetGeneration() + 1)
	}
	return r.admit(r.hooks.Validating, w.attempt(obj, old))
}

// Update replaces an object, and reports whether it had to create it.
func (r *Registry) Update(w Write) (obj *Object, created bool, err error) {
	sent, err := w.decode(w.Body)
	if err != nil {
		return nil, false, err
	}
	if err := w.place(sent); err != nil {
		return nil, false, err
	}
	r.mu.Lock()
	defer r.unlock()
	return r.edit(w, w.Kind.CreateOnUpdate, func(live *Object) (*Object, error) {
		if uid := sent.GetUID(); uid != "" {
			if err := checkPreconditions(w.Target, live, &metav1.Preconditions{UID: &uid}); err != nil {
				return nil, err
			}
		}
		return r.track(w, live, sent.DeepCopy()), nil
	})
}

// edit is the path of every update and patch. The change function turns its
// own copy of what the target shows, or an empty object, into what is wanted.
func (r *Registry) edit(w Write, mayCreate bool, change func(live *Object) (*Object, error)) (obj *Object, created bool, err error) {
	obj, err = w.persist(func() (*Object, error) {
		obj, created, err = r.editOnce(w, mayCreate, change)
		return obj, err
	})
	return obj, created, err
}

func (r *Registry) editOnce(w Write, mayCreate bool, change func(live *Object) (*Object, error)) (obj *Object, created bool, err error) {
	old, err := r.load(w.Target)
	created = apierrors.IsNotFound(err) && mayCreate && w.Subresource == ""
	if created {
		old = w.Kind.Empty()
	} else if err != nil {
		return nil, false, err
	}

	placed := func(live *Object) (*Object, error) {
		wanted, err := change(live)
		if err != nil {
			return nil, err
		}
		return wanted, w.place(wanted)
	}
	if w.Subresource == "scale" {
		obj, err = editScale(w.Kind, old, placed)
	} else {
		obj, err = placed(old.DeepCopy())
	}
	if err != nil {
		return nil, false, err
	}

	if created {
		if obj.GetUID() != "" {
			return nil, false, apierrors.NewConflict(w.Kind.Resource(), w.Name, fmt.Errorf("no object has the UID %s", obj.GetUID()))
		}
		obj, err = r.create(w, obj, true)
		return obj, true, err
	}
	obj, err = r.replace(w, old, obj)
	if err != nil {
		return nil, false, err
	}
	obj, err = view(w.Target, obj)
	return obj, false, err
}

// replace stores as much of obj as the target lets a client change.
func (r *Registry) replace(w Write, old, obj *Object) (*Object, error) {
	obj, err := r.admit(r.hooks.Mutating, w.attempt(obj, old))
	if err != nil {
		return nil, err
	}
	if err := checkVersion(w.Target, old, obj.GetResourceVersion()); err != nil {
		return nil, err
	}
	obj = prepareUpdate(w.Target, old, obj)
	obj.SetResourceVersion(old.GetResourceVersion())
	obj.SetGeneration(old.GetGeneration())
	obj.SetCreationTimestamp(old.GetCreationTimestamp())
	if obj.GetUID() == "" {
		obj.SetUID(old.GetUID())
	}
	if deleting(old) {
		obj.SetDeletionTimestamp(old.GetDeletionTimestamp())
	}
	if obj.GetDeletionGracePeriodSeconds() == nil {
		obj.SetDeletionGracePeriodSeconds(old.GetDeletionGracePeriodSeconds())
	}
	obj, err = r.accept(w, obj, old)
	switch {
	case err != nil:
		return nil, err
	case !released(w.key(), obj):
		return r.commit(w, obj)
	case !w.DryRun:
		r.put(w.key(), nil)
	}
	return obj, nil
}

func checkVersion(t Target, old *Object, version string) error {
	switch revision, err := parseRevision(version); {
	case err != nil:
		return err
	case revision == 0 && t.Kind.NeedsVersion:
		return apierrors.NewInvalid(schema.GroupKind{Group: t.Kind.Group, Kind: t.Kind.Plural}, t.Name, field.ErrorList{
			field.Invalid(field.NewPath("metadata", "resourceVersion"), version, "must be specified for an update"),
		})
	case revision != 0 && version != old.GetResourceVersion():
		// Programs match this text, so it is a real server's to the letter.
		return apierrors.NewConflict(t.Kind.Resource(), t.Name,
			errors.New("the object has been modified; please apply your changes to the latest version and try again"))
	}
	return nil
}
