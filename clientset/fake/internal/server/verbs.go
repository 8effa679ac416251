package server

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metascheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	listvalidation "k8s.io/apimachinery/pkg/apis/meta/internalversion/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeskiff/skiff/clientset/fake/internal/kinds"
	"github.com/kubeskiff/skiff/clientset/fake/internal/registry"
)

func (h *Handler) serveVerb(c *call) error {
	switch c.Verb {
	case "get":
		obj, err := h.registry.Get(c.target, c.HTTP.URL.Query().Get("resourceVersion"))
		if err != nil {
			return err
		}
		return c.sendObject(http.StatusOK, obj)
	case "list":
		return h.serveList(c)
	case "watch":
		return h.serveWatch(c)
	case "delete", "deletecollection":
		return h.serveDelete(c)
	}
	return h.serveWrite(c)
}

func (h *Handler) serveList(c *call) error {
	options, err := c.listOptions()
	if err != nil {
		return err
	}
	list, err := h.registry.List(c.target, options)
	if err != nil {
		return err
	}
	return c.sendList(list)
}

func (h *Handler) serveWrite(c *call) error {
	w, err := c.write()
	if err != nil {
		return err
	}
	var obj *registry.Object
	created := true
	switch sent := c.target.BodyKind().GroupVersionKind; {
	case c.Verb == "update":
		obj, created, err = h.registry.Update(w)
	case c.Verb == "patch":
		obj, created, err = h.registry.Patch(w, types.PatchType(c.mediaType))
	case sent == kinds.Binding.GroupVersionKind:
		obj, err = h.registry.Bind(w)
	case sent == kinds.Eviction.GroupVersionKind:
		obj, err = h.registry.Evict(w)
	default:
		obj, err = h.registry.Create(w)
	}
	switch {
	case err != nil:
		return err
	case created:
		return c.sendObject(http.StatusCreated, obj)
	}
	return c.sendObject(http.StatusOK, obj)
}

// write reads the options of a create, update or patch.
func (c *call) write() (w registry.Write, err error) {
	patchType := types.PatchType(c.mediaType)
	if accepted := registry.PatchTypes(c.target.Kind); c.Verb == "patch" && !slices.Contains(accepted, patchType) {
		return w, unsupportedMediaType(c.mediaType, accepted...)
	}
	var options metav1.PatchOptions // those of the other verbs, plus Force
	if err := c.decodeQuery(&options); err != nil {
		return w, err
	}
	if err := invalid(strings.ToUpper(c.Verb[:1])+c.Verb[1:]+"Options", validation.ValidatePatchOptions(&options, patchType)); err != nil {
		return w, err
	}
	program, _, _ := strings.Cut(c.HTTP.UserAgent(), "/")
	return registry.Write{
		Caller:          c.caller(),
		Target:          c.target,
		Body:            c.Body,
		Manager:         cmp.Or(options.FieldManager, program[:min(len(program), validation.FieldManagerMaxLength)]),
		DryRun:          len(options.DryRun) > 0,
		Force:           options.Force != nil && *options.Force,
		FieldValidation: options.FieldValidation,
	}, nil
}

// caller returns the client, who is testcluster's administrator unless it impersonates another.
func (c *call) caller() registry.Caller {
	const authenticated = "system:authenticated"
	user := authenticationv1.UserInfo{Username: "admin", UID: "admin", Groups: []string{"system:masters"}}
	if header := c.HTTP.Header; header.Get(authenticationv1.ImpersonateUserHeader) != "" {
		user = authenticationv1.UserInfo{
			Username: header.Get(authenticationv1.ImpersonateUserHeader),
			UID:      header.Get(authenticationv1.ImpersonateUIDHeader),
			Groups:   slices.Clone(header.Values(authenticationv1.ImpersonateGroupHeader)),
		}
	}
	if !slices.Contains(user.Groups, authenticated) {
		user.Groups = append(user.Groups, authenticated)
	}
	return registry.Caller{Context: c.HTTP.Context(), User: user, Warn: c.warn}
}

// warn adds a warning to the reply, once.
func (c *call) warn(text string) {
	const persistentWarning = 299
	header, err := net.NewWarningHeader(persistentWarning, "-", text)
	if err == nil && !slices.Contains(c.writer.Header().Values("Warning"), header) {
		c.writer.Header().Add("Warning", header)
	}
}

func (h *Handler) serveDelete(c *call) error {
	options, err := c.deleteOptions()
	if err != nil {
		return err
	}
	if c.Verb == "delete" {
		obj, err := h.registry.Delete(c.caller(), c.target, options)
		if err != nil {
			return err
		}
		return c.sendObject(http.StatusOK, obj)
	}
	which, err := c.listOptions()
	if err != nil {
		return err
	}
	list, err := h.registry.DeleteCollection(c.caller(), c.target, which, options)
	if err != nil {
		return err
	}
	return c.sendList(list)
}

func (c *call) deleteOptions() (options metav1.DeleteOptions, err error) {
	if len(c.Body) == 0 {
		err = c.decodeQuery(&options)
	} else if malformed := json.Unmarshal(c.Body, &options); malformed != nil {
		err = apierrors.NewBadRequest("read the DeleteOptions: " + malformed.Error())
	}
	return options, cmp.Or(err, invalid("DeleteOptions", validation.ValidateDeleteOptions(&options)))
}

func (c *call) listOptions() (*internalversion.ListOptions, error) {
	options := &internalversion.ListOptions{}
	if err := c.decodeQuery(options); err != nil {
		return nil, err
	}
	options.Watch = c.Verb == "watch"
	internalversion.SetListOptionsDefaults(options, true)
	if err := invalid("ListOptions", listvalidation.ValidateListOptions(options, true)); err != nil {
		return nil, err
	}
	if options.LabelSelector == nil {
		options.LabelSelector = labels.Everything()
	}
	if options.FieldSelector == nil {
		options.FieldSelector = fields.Everything()
	}
	if c.Name != "" { // in a path that starts with /watch/
		options.FieldSelector = fields.AndSelectors(options.FieldSelector, fields.OneTermEqualSelector("metadata.name", c.Name))
	}
	return options, c.target.Kind.CheckSelector(options.FieldSelector)
}

func (c *call) decodeQuery(options runtime.Object) error {
	if err := metascheme.ParameterCodec.DecodeParameters(c.HTTP.URL.Query(), metav1.SchemeGroupVersion, options); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	return nil
}

func invalid(options string, errs field.ErrorList) error {
	if len(errs) == 0 {
		return nil
	}
	return apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: options}, "", errs)
}
