package verbs

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/failure"
)

// conflictsIn returns the paths of the fields that an apply was refused for.
func conflictsIn(err error) (paths []string) {
	var status apierrors.APIStatus
	if err == nil || !errors.As(err, &status) || status.Status().Details == nil {
		return nil
	}
	for _, cause := range status.Status().Details.Causes {
		if cause.Type == metav1.CauseTypeFieldManagerConflict && !slices.Contains(paths, cause.Field) {
			paths = append(paths, cause.Field)
		}
	}
	return paths
}

// advise adds the way out to a conflict, whose message lists the fields and their
// managers, and to the failure of a server that cannot merge a custom kind's Scale.
func (a *apply) advise(err error) error {
	if err != nil && a.Subresource == "scale" && strings.Contains(err.Error(), "convert CR to an invalid group/version") {
		return failure.WithStatus(fmt.Errorf("%w; this server cannot apply the scale of a custom resource, "+
			"so use PatchScale, or Apply with the replicas' path in ApplyOptions.Only", err))
	}
	conflicts := conflictsIn(err)
	if len(conflicts) == 0 {
		return err
	}
	advice := "leave those fields out, or set Force to take them"
	if zeros := a.zerosAmong(conflicts); len(zeros) > 0 {
		advice = zerosMessage(zeros) + " and set Force"
	}
	return failure.WithStatus(fmt.Errorf("%w; %s", err, advice))
}

// asStored returns the body with the conflicting values as the server would store
// them, or nil if that cannot resolve the conflict.
//
// The server looks for conflicts before it adds defaults and drops empty values.
// So two managers of one atomic list disagree even if they apply the same list,
// once its items have gained a default. Sent as it is stored, the list is shared.
func (a *apply) asStored(ctx context.Context, conflicts []string) []byte {
	body := treeOf(a.body.JSON)
	if !slices.ContainsFunc(conflicts, func(conflict string) bool {
		_, sent, ok := find(body, conflict)
		return ok && mayBeRewritten(sent)
	}) {
		return nil
	}
	result, err := a.rehearse(ctx, a.body.JSON, a.opts.FieldManager, true)
	if err != nil {
		return nil
	}
	var dropped []string
	for _, conflict := range conflicts {
		steps, sent, ok := find(body, conflict)
		_, stored, kept := find(result.Object, conflict)
		switch {
		case !ok: // it has gone with an earlier one
		case kept && reflect.DeepEqual(sent, stored), len(steps) == 0, !replace(body, steps, stored, kept):
			return nil
		case !kept:
			dropped = append(dropped, conflict)
		}
	}
	if len(dropped) > 0 && !a.lacksAll(ctx, dropped) {
		return nil // leaving them out would leave the other manager's values
	}
	data, _ := codec.MarshalJSON(body) // it came from JSON
	return data
}

func mayBeRewritten(value any) bool {
	switch value.(type) {
	case map[string]any, []any, nil:
		return true
	}
	return reflect.ValueOf(value).IsZero()
}

func (a *apply) lacksAll(ctx context.Context, paths []string) bool {
	stored, _ := a.stored(ctx) // if it fails, the conflict stands
	return stored != nil && !slices.ContainsFunc(paths, func(path string) bool {
		_, _, ok := find(stored.Object, path)
		return ok
	})
}
