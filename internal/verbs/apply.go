package verbs

import (
	"context"
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/verbs/prune"
	"github.com/kubeskiff/skiff/rest"
)

var (
	errNoManager = errors.New("ApplyOptions.FieldManager is empty; name the program that is to own the fields")
	errWasRead   = errors.New("the object has managedFields, or a uid and a creationTimestamp, so it was read from the server " +
		"and applying it would claim every field; change it with Modify, or apply a new object that holds only your fields")
)

// Apply makes a server-side apply of what is set in obj. That is one request,
// unless the server refuses it, or obj has only metadata and implicit zeros.
func (e *Endpoint) Apply(ctx context.Context, obj codec.Object, opts rest.ApplyOptions) (codec.Object, error) {
	e, name, err := e.placeOf(obj)
	if err == nil {
		err = e.Type.Err() // a type that cannot work is not encoded
	}
	var body prune.Body
	if err == nil {
		body, err = e.ApplyBody(obj, opts)
	}
	if err != nil {
		return nil, e.Explain("apply", name, err)
	}
	return e.ApplyEncoded(ctx, name, body, opts)
}

// ApplyEncoded is Apply for a body from ApplyBody, to whose metadata the caller may have added.
func (e *Endpoint) ApplyEncoded(ctx context.Context, name string, body prune.Body, opts rest.ApplyOptions) (codec.Object, error) {
	path, err := e.ObjectPath(name)
	a := apply{Endpoint: e, name: name, path: path, opts: opts, body: body}
	if err == nil && e.Subresource == "" {
		err = a.spareContent(ctx)
	}
	if err != nil {
		return nil, e.Explain("apply", name, err)
	}
	applied, err := a.run(ctx)
	if err != nil && len(a.body.Empties()) > 0 && rejectsContent(err) {
		a.unsetEmpties()
		applied, err = a.run(ctx)
	}
	return applied, a.advise(err)
}

// ApplyBody returns what Apply sends for obj. Equal arguments give equal bytes.
func (e *Endpoint) ApplyBody(obj codec.Object, opts rest.ApplyOptions) (body prune.Body, err error) {
	switch {
	case opts.FieldManager == "":
		return prune.Body{}, errNoManager
	case len(obj.GetManagedFields()) > 0, obj.GetUID() != "" && !obj.GetCreationTimestamp().Time.IsZero(): // a cache may drop the first
		return prune.Body{}, errWasRead
	}
	e.Type.WithKind(obj, e.Kind, func(obj codec.Object) {
		body, err = prune.Of(obj, prune.RuleFor(e.Type, e.Kind.Group), opts.Zero, opts.Only)
		if err == nil {
			body.JSON = prune.ResolveAliases(body.JSON, obj.GetObjectKind().GroupVersionKind().GroupKind())
		}
	})
	return body, err
}

// apply is one call of Apply.
type apply struct {
	*Endpoint
	name, path string
	opts       rest.ApplyOptions
	body       prune.Body
}

func (a *apply) run(ctx context.Context) (codec.Object, error) {
	if a.opts.Force && !a.body.HasZeros() {
		return a.send(ctx, a.Endpoint, a.body.JSON, a.opts)
	}
	// Without force, the server tells which fields force would take.
	opts := a.opts
	opts.Force = false
	applied, err := a.send(ctx, a.Endpoint, a.body.JSON, opts)
	switch conflicts := conflictsIn(err); {
	case len(conflicts) == 0 || a.Type.Unstructured():
		return applied, err
	case !a.opts.Force:
		if stored := a.asStored(ctx, conflicts); stored != nil {
			return a.send(ctx, a.Endpoint, stored, opts)
		}
	case len(a.zerosAmong(conflicts)) == 0:
		return a.forceAllButZeros(ctx)
	}
	return nil, err
}

// rejectsContent reports whether validation, admission or another manager may have stopped a body.
func rejectsContent(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || len(conflictsIn(err)) > 0
}

// unsetEmpties puts nulls in place of the empty lists and maps, which a create
// would leave out. Some fields may be absent but not empty, such as the policies of
// a HorizontalPodAutoscaler. A null gets such a field its default, and unlike no
// value it does not leave another manager's in silence.
func (a *apply) unsetEmpties() {
	body := treeOf(a.body.JSON)
	for _, steps := range a.body.Empties() {
		replace(body, steps, nil, true)
	}
	a.body.JSON, _ = codec.MarshalJSON(body) // it came from JSON
}

// send makes one request, whose reply has the Go type of e.
func (a *apply) send(ctx context.Context, e *Endpoint, body []byte, opts rest.ApplyOptions) (codec.Object, error) {
	r := e.request("apply", http.MethodPatch, a.path, opts.Query(), oneObject)
	return e.write(ctx, a.name, withBody(r, string(types.ApplyPatchType), codec.JSONAsYAML(body)))
}

// rehearse returns what an apply would store.
func (a *apply) rehearse(ctx context.Context, body []byte, manager string, force bool) (*unstructured.Unstructured, error) {
	opts := rest.ApplyOptions{FieldManager: manager, Force: force, DryRun: []string{metav1.DryRunAll}}
	obj, err := a.send(ctx, a.As(untyped, a.Kind), body, opts)
	stored, _ := obj.(*unstructured.Unstructured)
	return stored, err
}

// stored returns the object as it is, or nil if there is none. Apply does not
// take the permission to get it: rehearsing an apply of no fields shows it too.
func (a *apply) stored(ctx context.Context) (*unstructured.Unstructured, error) {
	obj, _, err := a.As(untyped, a.Kind).current(ctx, a.name)
	switch {
	case err == nil:
		return obj.(*unstructured.Unstructured), nil
	case apierrors.IsNotFound(err):
		return nil, nil
	case !apierrors.IsForbidden(err):
		return nil, err
	}
	nothing, _ := codec.MarshalJSON(map[string]any{ // plain data cannot fail
		"apiVersion": a.Kind.GroupVersion().String(), "kind": a.Kind.Kind, "metadata": map[string]any{"name": a.name},
	})
	stored, err := a.rehearse(ctx, nothing, "skiff-dry-run", false)
	switch {
	case err == nil && stored.GetResourceVersion() != "":
		return stored, nil
	case err == nil, apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsForbidden(err), apierrors.IsNotFound(err):
		return nil, nil // it would be created, or may not be as it stands
	}
	return nil, err
}
