package verbs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/internal/transport/sealed"
	"github.com/kubeskiff/skiff/rest"
)

const (
	// PageSize is how many objects a list asks for at a time.
	PageSize = 500
	// maxListRestarts bounds how often a list whose snapshot expired between
	// pages starts again.
	maxListRestarts = 3
)

var (
	errListWatch = errors.New("ListOptions.Watch is set; call Watch instead")
	errStopped   = errors.New("the caller stopped")
)

// List returns one page if opts has a Limit or Continue, otherwise everything.
func (e *Endpoint) List(ctx context.Context, opts rest.ListOptions) (items []codec.Object, meta metav1.ListMeta, err error) {
	add := func(w codec.Wire) error {
		obj, err := e.decodeItem(w)
		items = append(items, obj)
		return err
	}
	if opts.Limit != 0 || opts.Continue != "" {
		meta, err = e.Page(ctx, opts, add)
	} else {
		meta, err = e.Collect(ctx, opts, func() { items = nil }, add)
	}
	if err != nil {
		return nil, metav1.ListMeta{}, e.Explain("list", "", err)
	}
	return items, meta, nil
}

// All yields every object, a page at a time. An object that does not decode is
// yielded as an error; any other error ends the sequence.
func (e *Endpoint) All(ctx context.Context, opts rest.ListOptions, yield func(codec.Object, error) bool) {
	if opts.Limit == 0 {
		opts.Limit = PageSize
	}
	_, err := EachPage(opts, func(opts rest.ListOptions) (metav1.ListMeta, error) {
		r, err := e.listRequest(opts)
		if err != nil {
			return metav1.ListMeta{}, err
		}
		resp, err := e.Client.Do(ctx, r)
		if err != nil {
			return metav1.ListMeta{}, err
		}
		defer resp.Body.Close()
		body := newReadAhead(resp.Body)
		defer body.stop()
		return e.readItems(resp, body, func(w codec.Wire) error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			obj, err := e.decodeItem(w)
			if !yield(obj, e.Explain("list", "", err)) {
				return errStopped
			}
			return nil
		})
	})
	if err != nil && !errors.Is(err, errStopped) {
		yield(nil, e.Explain("list", "", err))
	}
}

func (e *Endpoint) decodeItem(w codec.Wire) (codec.Object, error) {
	obj, err := e.Decode(w)
	if err != nil {
		meta, _ := w.Meta()
		return nil, Undecodable(meta.Identity, err)
	}
	if obj.GetName() == "" {
		return nil, ErrNameless
	}
	return obj, nil
}

// ErrNameless marks a list item or event that cannot be told from others.
var ErrNameless = errors.New("the server sent an object with no name")

// Undecodable names the object that an error is about.
func Undecodable(id codec.Identity, err error) error {
	name := id.Name
	if id.Namespace != "" {
		name = id.Key().String()
	}
	return fmt.Errorf("cannot decode object %q: %w", name, err)
}

// Collect visits one consistent snapshot, however many pages it takes. If the
// snapshot expires on the way, it calls restart and takes a new one.
func (e *Endpoint) Collect(ctx context.Context, opts rest.ListOptions, restart func(), visit func(codec.Wire) error) (metav1.ListMeta, error) {
	for restarts := 0; ; restarts++ {
		meta, err := EachPage(opts, func(opts rest.ListOptions) (metav1.ListMeta, error) { return e.Page(ctx, opts, visit) })
		if !errors.Is(err, errSnapshotExpired) || restarts == maxListRestarts {
			return meta, err
		}
		restart()
	}
}

var errSnapshotExpired = errors.New("the snapshot expired between pages, so the list must start again")

// EachPage follows continue tokens, and returns the last page's metadata.
func EachPage(opts rest.ListOptions, read func(rest.ListOptions) (metav1.ListMeta, error)) (metav1.ListMeta, error) {
	followed := map[string]bool{}
	for {
		followed[opts.Continue] = true
		meta, err := read(opts)
		switch {
		case opts.Continue != "" && failure.Expired(err):
			return meta, fmt.Errorf("%w: %w", errSnapshotExpired, err)
		case err != nil || meta.Continue == "":
			return meta, err
		case followed[meta.Continue]:
			return meta, errors.New("the server sent the same continue token twice, so the list would never end")
		}
		// The token carries the version, and the server refuses both.
		opts.Continue, opts.ResourceVersion, opts.ResourceVersionMatch = meta.Continue, "", ""
	}
}

// Page visits the objects in the reply to one list request.
func (e *Endpoint) Page(ctx context.Context, opts rest.ListOptions, visit func(codec.Wire) error) (metav1.ListMeta, error) {
	r, err := e.listRequest(opts)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	return e.readList(ctx, r, visit)
}

func (e *Endpoint) listRequest(opts rest.ListOptions) (rest.Request, error) {
	if opts.Watch {
		return rest.Request{}, errListWatch
	}
	path, err := e.CollectionPath()
	return e.request("list", http.MethodGet, path, opts.Query(), aList), err
}

func (e *Endpoint) readList(ctx context.Context, r rest.Request, visit func(codec.Wire) error) (metav1.ListMeta, error) {
	resp, err := e.Client.Do(ctx, r)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	defer resp.Body.Close()
	return e.readItems(resp, resp.Body, visit)
}

func (e *Endpoint) readItems(resp *http.Response, body io.Reader, visit func(codec.Wire) error) (metav1.ListMeta, error) {
	return codec.ReadList(resp.Header.Get("Content-Type"), body, sealed.Of(e.Client).MaxObjectBytes, visit)
}

// WithName narrows a field selector to one name.
func WithName(selector, name string) string {
	byName := fields.OneTermEqualSelector("metadata.name", name).String()
	if selector == "" {
		return byName
	}
	return selector + "," + byName
}
