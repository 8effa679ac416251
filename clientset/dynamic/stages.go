package dynamic

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/internal/verbs/apigroup"
	"github.com/kubeskiff/skiff/rest"
)

// stage is a place in the order of applying. Objects of one stage do not depend
// on each other, so they are sent side by side.
type stage int

const (
	foundations stage = iota
	policies          // which hold only for what comes after them
	inputs            // which a pod needs when it starts
	orphans           // saved pods and revisions, which must be there before their controllers make others
	replicaSets       // saved ones, which adopt those pods and are adopted in turn
	workloads         // and other built-in kinds
	customKinds
	hooks // whose servers are not up yet, and would block the rest
)

func stageOf(obj *unstructured.Unstructured) stage {
	kind, labels := obj.GroupVersionKind().GroupKind(), at[map[string]any](obj.Object, "metadata", "labels")
	if !apigroup.BuiltIn(kind.Group) {
		return customKinds
	}
	switch kind.Kind {
	case namespaceKind.Kind, crdKind.Kind:
		return foundations
	case "ResourceQuota", "LimitRange", "NetworkPolicy", "PodDisruptionBudget", "PodSecurityPolicy", "ServiceAccount", "Role", "ClusterRole",
		"PriorityClass", "RuntimeClass", "StorageClass", "IngressClass", "VolumeAttributesClass", "PersistentVolume":
		return policies
	case "ConfigMap", "Secret", "RoleBinding", "ClusterRoleBinding", "PersistentVolumeClaim", "Service":
		return inputs
	case "Pod", "ControllerRevision":
		if labels[templateHashLabel] != nil || labels["controller-revision-hash"] != nil || labels["controller.kubernetes.io/hash"] != nil {
			return orphans
		}
	case "ReplicaSet":
		if labels[templateHashLabel] != nil {
			return replicaSets
		}
	}
	if kind.Group == "admissionregistration.k8s.io" || kind.Group == "apiregistration.k8s.io" {
		return hooks
	}
	return workloads
}

// inStages groups results by stage, in the order of applying.
func inStages(results []Result) [][]*Result {
	stages := make([][]*Result, hooks+1)
	for i := range results {
		s := stageOf(results[i].Manifest.Object)
		stages[s] = append(stages[s], &results[i])
	}
	return slices.DeleteFunc(stages, func(s []*Result) bool { return len(s) == 0 })
}

// workers do the objects of a stage side by side.
type workers struct {
	limit    int
	progress func(Result)
	mu       sync.Mutex // held during progress
}

const defaultConcurrency = 16

// each calls work for every item, some at a time, until ctx ends.
func each[T any](ctx context.Context, limit int, items []T, work func(T)) {
	var running errgroup.Group
	running.SetLimit(cmp.Or(max(limit, 0), defaultConcurrency))
	for _, item := range items {
		running.Go(func() error {
			if ctx.Err() == nil {
				work(item)
			}
			return nil
		})
	}
	_ = running.Wait() // each item keeps its own error
}

// run does a stage and returns its failures. Work sets the outcome of a write
// that succeeds.
func (w *workers) run(ctx context.Context, stage []*Result, work func(*Result) error) error {
	each(ctx, w.limit, stage, func(r *Result) {
		r.Err = r.Manifest.blame(work(r))
		switch {
		case r.Outcome != Skipped:
		case errors.Is(r.Err, rest.ErrOutcomeUnknown):
			r.Outcome = Unknown
		default:
			r.Outcome = Failed
		}
		if w.progress != nil {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.progress(*r)
		}
	})
	var failures []error
	for _, r := range stage {
		failures = append(failures, r.Err)
	}
	if slices.ContainsFunc(stage, func(r *Result) bool { return r.Outcome == Skipped }) {
		failures = append(failures, context.Cause(ctx))
	}
	return errors.Join(failures...)
}

func (c *Client) clientFor(r *Result) ResourceClient {
	return c.Resource(r.Resource).Namespace(r.Manifest.Object.GetNamespace())
}
