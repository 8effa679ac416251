package registry

import (
	"context"
	"errors"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeskiff/skiff/clientset/fake/internal/kinds"
	"github.com/kubeskiff/skiff/clientset/fake/internal/webhooks"
	"github.com/kubeskiff/skiff/controller/webhook"
)

// Caller is the client behind a write.
type Caller struct {
	Context context.Context
	User    authenticationv1.UserInfo
	Warn    func(string)
}

// Admit adds hooks to those that the registry calls.
func (r *Registry) Admit(hooks *webhook.Hooks) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hooks = r.hooks.Plus(hooks)
}

// errOvertaken says that an object changed while a webhook looked at a write to it.
var errOvertaken = errors.New("the object changed during admission")

// persist repeats a write until no other overtakes it.
func (c Caller) persist(write func() (*Object, error)) (*Object, error) {
	for {
		obj, err := write()
		if !errors.Is(err, errOvertaken) || c.Context.Err() != nil {
			return obj, err
		}
	}
}

// An attempt is a write as admission sees it.
type attempt struct {
	Caller
	Target
	operation admissionv1.Operation
	options   runtime.Object
	dryRun    bool
	obj, old  *Object // nil for a delete, and for a create
}

// attempt describes the write of obj, which is a create if old is nil.
func (w Write) attempt(obj, old *Object) attempt {
	a := attempt{Caller: w.Caller, Target: w.Target, dryRun: w.DryRun, obj: obj, old: old}
	a.Name = obj.GetName()
	var dryRun []string
	if w.DryRun {
		dryRun = []string{metav1.DryRunAll}
	}
	if old == nil {
		a.operation = admissionv1.Create
		a.options = &metav1.CreateOptions{TypeMeta: optionsKind("CreateOptions"), DryRun: dryRun, FieldManager: w.Manager, FieldValidation: w.FieldValidation}
	} else {
		a.operation = admissionv1.Update
		a.options = &metav1.UpdateOptions{TypeMeta: optionsKind("UpdateOptions"), DryRun: dryRun, FieldManager: w.Manager, FieldValidation: w.FieldValidation}
	}
	return a
}

func optionsKind(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: metav1.SchemeGroupVersion.String(), Kind: kind}
}

// admit calls those of hooks that match, each in its own version, and returns
// the attempt's object with their patches.
func (r *Registry) admit(hooks []webhooks.Hook, a attempt) (*Object, error) {
	for _, hook := range hooks {
		kind := r.kinds.ByResource(hook.Resource())
		if kind == nil || kind.Storage() != a.Kind.Storage() || a.Subresource != "" || !hook.Takes(a.operation) {
			continue
		}
		request, err := r.admissionRequest(a, kind)
		if err != nil {
			return nil, err
		}
		patch, err := r.call(hook, a, request)
		if err != nil {
			return nil, err
		}
		if patch == nil {
			continue
		}
		data, err := applyJSONPatch(request.Object.Raw, patch)
		if err != nil {
			return nil, err
		}
		patched, _, err := kind.Decode(data)
		if err != nil {
			return nil, err
		}
		a.obj, err = r.convert(a.Kind, kind.Default(patched).DeepCopy())
		if err != nil {
			return nil, err
		}
	}
	return a.obj, nil
}

// call lets the lock go while a hook runs, since that may call the server.
func (r *Registry) call(hook webhooks.Hook, a attempt, request *admissionv1.AdmissionRequest) ([]byte, error) {
	stored := r.store.Get(a.key())
	r.mu.Unlock()
	patch, err := hook.Call(a.Context, request, a.Warn)
	r.mu.Lock()
	if err == nil && r.store.Get(a.key()) != stored {
		return nil, errOvertaken
	}
	return patch, err
}

func (r *Registry) admissionRequest(a attempt, kind *kinds.Kind) (*admissionv1.AdmissionRequest, error) {
	resourceOf := func(k *kinds.Kind) metav1.GroupVersionResource {
		return metav1.GroupVersionResource(k.GroupVersion().WithResource(k.Plural))
	}
	request := &admissionv1.AdmissionRequest{
		UID: newUID(), Operation: a.operation, Namespace: a.Namespace, Name: a.Name,
		Kind: metav1.GroupVersionKind(kind.GroupVersionKind), Resource: resourceOf(kind),
		RequestKind: new(metav1.GroupVersionKind(a.Kind.GroupVersionKind)), RequestResource: new(resourceOf(a.Kind)),
		UserInfo: a.User, DryRun: &a.dryRun, Options: runtime.RawExtension{Object: a.options},
	}
	encode := func(obj *Object) ([]byte, error) {
		if obj == nil {
			return nil, nil
		}
		converted, err := r.convert(kind, obj)
		if err != nil {
			return nil, err
		}
		return converted.MarshalJSON()
	}
	var err error
	request.Object.Raw, err = encode(a.obj)
	if err == nil {
		request.OldObject.Raw, err = encode(a.old)
	}
	return request, err
}
