package verbs

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/backoff"
	"github.com/kubeskiff/skiff/internal/verbs/prune"
)

// This file keeps an apply's implicit zeros from doing harm. Those are the
// fields that it sends only because the Go type cannot leave them out.

const zeroAdvice = "name the fields to send in ApplyOptions.Only, or list the zeros that you mean in ApplyOptions.Zero"

// zerosAmong returns the conflicts that are about implicit zeros.
func (a *apply) zerosAmong(conflicts []string) (zeros []string) {
	if !a.body.HasZeros() {
		return nil
	}
	body := treeOf(a.body.JSON)
	for _, conflict := range conflicts {
		if steps, _, ok := find(body, conflict); ok && a.body.IsZero(steps) {
			zeros = append(zeros, conflict)
		}
	}
	return zeros
}

// forceAllButZeros forces the apply, unless that would take a field with an
// implicit zero. The check and the write are tied to one resourceVersion, since
// another manager may take such a field between them.
func (a *apply) forceAllButZeros(ctx context.Context) (codec.Object, error) {
	members := codec.Members(a.body.JSON)
	metadata := codec.Members(members["metadata"])
	if metadata["resourceVersion"] != nil { // the caller has tied them
		return a.send(ctx, a.Endpoint, a.body.JSON, a.opts)
	}
	pause := backoff.Backoff{First: 10 * time.Millisecond, Max: time.Second}
	for {
		stored, err := a.stored(ctx)
		if err != nil {
			return nil, a.Explain("apply", a.name, err)
		}
		_, err = a.rehearse(ctx, a.body.JSON, a.opts.FieldManager, false)
		conflicts := conflictsIn(err)
		if err != nil && (len(conflicts) == 0 || len(a.zerosAmong(conflicts)) > 0) {
			return nil, err
		}
		opts := a.opts
		opts.Force, metadata["resourceVersion"] = stored != nil, nil
		if stored != nil {
			metadata["resourceVersion"], _ = codec.MarshalJSON(stored.GetResourceVersion())
		}
		members["metadata"] = codec.JoinMembers(metadata)
		applied, err := a.send(ctx, a.Endpoint, codec.JoinMembers(members), opts)
		if !apierrors.IsConflict(err) || stored == nil || pause.Wait(ctx) != nil {
			return applied, err
		}
	}
}

// spareContent handles an object that has nothing set but metadata. Its zeros
// are sent if it is new, so that it gets its required fields and its defaults,
// or if the manager has applied content before. Otherwise the caller is taken to
// be labelling someone else's object, provided that no zero says otherwise.
func (a *apply) spareContent(ctx context.Context) error {
	metadataOnly := a.body.MetadataOnly()
	if metadataOnly == nil {
		return nil
	}
	stored, err := a.stored(ctx)
	if err != nil || stored == nil || appliesContent(stored, a.opts.FieldManager) {
		return err
	}
	var causes []metav1.StatusCause
	for name, zero := range treeOf(a.body.JSON) {
		// The status is written through its subresource, where there is one.
		if a.body.IsZero([]string{name}) && name != "status" {
			causes = append(causes, differences("."+name, zero, stored.Object[name])...)
		}
	}
	if len(causes) > 0 {
		fields := make([]string, len(causes))
		for i, cause := range causes {
			fields[i] = cause.Field
		}
		slices.Sort(fields)
		return apierrors.NewApplyConflict(causes, zerosMessage(fields))
	}
	a.body = prune.Body{JSON: metadataOnly}
	return nil
}

func zerosMessage(fields []string) string {
	return fmt.Sprintf("the Go type cannot leave out %s, and a zero there would overwrite another's value; %s", strings.Join(fields, ", "), zeroAdvice)
}

func appliesContent(obj *unstructured.Unstructured, manager string) bool {
	return slices.ContainsFunc(obj.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		if entry.Manager != manager || entry.Operation != metav1.ManagedFieldsOperationApply || entry.Subresource != "" {
			return false
		}
		fields, _ := codec.MarshalJSON(entry.FieldsV1) // it came from JSON
		owned := codec.Members(fields)
		delete(owned, "f:metadata")
		return len(owned) > 0
	})
}

// differences returns the scalars in zero for which something else is stored.
func differences(path string, zero, stored any) (causes []metav1.StatusCause) {
	members, isObject := zero.(map[string]any)
	if !isObject && stored != nil && !reflect.DeepEqual(zero, stored) {
		return []metav1.StatusCause{{Type: metav1.CauseTypeFieldValueInvalid, Message: "another value is stored", Field: path}}
	}
	storedMembers, _ := stored.(map[string]any)
	for name, member := range members {
		causes = append(causes, differences(path+"."+name, member, storedMembers[name])...)
	}
	return causes
}
