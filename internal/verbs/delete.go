package verbs

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/ledger"
	"github.com/kubeskiff/skiff/rest"
)

// Delete deletes one object.
func (e *Endpoint) Delete(ctx context.Context, name string, opts rest.DeleteOptions) error {
	path, err := e.ObjectPath(name)
	if err != nil {
		return e.Explain("delete", name, err)
	}
	r := withDeleteOptions(e.request("delete", http.MethodDelete, path, opts.Query(), oneObject), opts)
	err = e.change(ctx, name, r, func(w codec.Wire, kind string, write *ledger.Write) error {
		if isStatus(w, kind) {
			if status, _ := w.Status(); status.Details != nil && status.Status == metav1.StatusSuccess && status.Code != http.StatusAccepted {
				e.removed(write, status.Details.UID)
			}
			return w.StatusError()
		}
		switch meta, err := w.ObjectMeta(); {
		case err != nil || meta.Name != name:
			return err
		case meta.DeletionTimestamp == nil:
			e.removed(write, meta.UID)
		default:
			e.written(write, &meta, w)
		}
		return nil
	})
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

	// The reply shows each object as it was before, which says nothing of what became of it.
	heard := e.Account().Heard()
	resp, err := e.Client.Do(ledger.Recorded(ctx), r)
	if err == nil {
		defer resp.Body.Close()
		_, err = e.readItems(resp, resp.Body, func(w codec.Wire) error {
			if !heard {
				return nil
			}
			meta, err := w.ObjectMeta()
			if err == nil {
				e.record(ctx, r, ledger.Write{Key: e.key(meta.Name), Object: &meta})
			}
			return err
		})
	}
	if resp != nil && (err != nil || !heard) || errors.Is(err, rest.ErrOutcomeUnknown) {
		e.record(ctx, r, ledger.Write{Key: e.key("")})
	}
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
