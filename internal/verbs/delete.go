package verbs

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/rest"
)

// Delete deletes one object.
func (e *Endpoint) Delete(ctx context.Context, name string, opts rest.DeleteOptions) error {
	path, err := e.ObjectPath(name)
	if err != nil {
		return e.Explain("delete", name, err)
	}
	r := withDeleteOptions(e.request("delete", http.MethodDelete, path, opts.Query(), oneObject), opts)
	write := e.untold(name)
	err = e.call(ctx, r, func(w codec.Wire, kind string) error {
		if !isStatus(w, kind) {
			meta, err := w.ObjectMeta()
			if err == nil && meta.Name == name {
				write = e.deleted(&meta)
			}
			return err
		}
		if status, _ := w.Status(); status.Details != nil && status.Code != http.StatusAccepted {
			write = e.deleted(&metav1.ObjectMeta{Namespace: e.Namespace, Name: name, UID: status.Details.UID})
		}
		return w.StatusError()
	})
	if account := e.listening(r); account != nil && (err == nil || errors.Is(err, rest.ErrOutcomeUnknown)) {
		account.Record(write)
	}
	return e.Explain("delete", name, err)
}

// DeleteCollection deletes the objects that a list would return.
func (e *Endpoint) DeleteCollection(ctx context.Context, opts rest.DeleteOptions, list rest.ListOptions) error {
	return e.Explain("delete collection of", "", e.deleteCollection(ctx, opts, list))
}

func (e *Endpoint) deleteCollection(ctx context.Context, opts rest.DeleteOptions, list rest.ListOptions) error {
	path, err := e.CollectionPath()
	switch {
	case err != nil:
		return err
	case e.Resource.Namespaced && e.Namespace == "":
		return errNoNamespace
	case list.ShardSelector != "":
		return errors.New("a server that ignores ShardSelector would delete every object; delete the shard's objects one by one")
	}
	query := url.Values{}
	maps.Copy(query, list.Query())
	maps.Copy(query, opts.Query())
	r := withDeleteOptions(e.request("deletecollection", http.MethodDelete, path, query, aList), opts)

	_, err = e.readList(ctx, r, func(w codec.Wire) error {
		account := e.listening(r)
		if account == nil {
			return nil
		}
		meta, err := w.ObjectMeta()
		if err == nil {
			account.Record(e.swept(&meta))
		}
		return err
	})
	if errors.Is(err, codec.ErrNotList) {
		return nil // some servers confirm with a Status
	}
	return err
}

// withDeleteOptions adds the body, which a server reads in preference to the
// query. Every resource takes it in JSON.
func withDeleteOptions(r rest.Request, opts rest.DeleteOptions) rest.Request {
	body, _ := codec.MarshalJSON(&metav1.DeleteOptions{ // plain data cannot fail
		TypeMeta:           metav1.TypeMeta{Kind: "DeleteOptions", APIVersion: "v1"},
		GracePeriodSeconds: opts.GracePeriodSeconds,
		Preconditions:      opts.Preconditions,
		OrphanDependents:   opts.OrphanDependents,
		PropagationPolicy:  opts.PropagationPolicy,
		DryRun:             opts.DryRun,

		IgnoreStoreReadErrorWithClusterBreakingPotential: opts.IgnoreStoreReadErrorWithClusterBreakingPotential,
	})
	return withBody(r, codec.MediaJSON, body)
}
