package dynamic

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/internal/transport/backoff"
	"github.com/kubeskiff/skiff/rest"
)

// ApplyOptions are the options of [Client.Apply].
type ApplyOptions struct {
	// FieldManager is required: it owns the fields that are applied.
	FieldManager string
	// Force takes fields from other managers instead of failing with a conflict.
	Force bool
	// DryRun has the server check each object and store nothing.
	DryRun bool
	// Namespace is for the objects that state none. Empty means "default".
	Namespace string
	// Concurrency limits the requests under way. Zero means 16.
	Concurrency int
	// Progress hears of each object that has had its turn, one call at a time.
	Progress func(Result)
}

// Apply makes a server-side apply of every manifest, and changes none of them.
//
// It first checks them all, and if that fails it writes nothing and returns no
// results. Otherwise there is a result for each distinct object, in the order
// given, even beside an error.
//
// It works in stages: namespaces and CRDs, for which it waits; policies and
// accounts; configuration, storage and Services; workloads; custom kinds;
// webhooks. After a stage with a failure the later ones are skipped, so that
// nothing starts without what it needs.
func (c *Client) Apply(ctx context.Context, manifests []Manifest, opts ApplyOptions) ([]Result, error) {
	if opts.FieldManager == "" {
		return nil, errors.New("apply manifests: ApplyOptions.FieldManager is empty; name the program that is to own the fields")
	}
	results, err := c.plan(ctx, manifests, opts.Namespace, func(m Manifest, unserved error) error {
		if len(m.Object.GetManagedFields()) > 0 {
			return fmt.Errorf("%s has metadata.managedFields, as if saved from a server; remove them, as WriteYAML does", m)
		}
		return unserved
	})
	if err != nil {
		return nil, err
	}
	a := applier{Client: c, opts: opts, fresh: map[identity]Outcome{}}
	crew := crew{size: opts.Concurrency, progress: opts.Progress}
	for _, stage := range inStages(results) {
		a.before = c.survey(ctx, stage, opts.Concurrency)
		err := crew.run(ctx, stage, func(r *Result) error { return a.apply(ctx, r) })
		a.noteFoundations(stage)
		if err != nil {
			return results, err
		}
	}
	return results, nil
}

// settleTime is how long a server may take to catch up with a new namespace or CRD.
const settleTime = 5 * time.Second

// applier holds the state of one Apply, which changes only between stages.
type applier struct {
	*Client
	opts    ApplyOptions
	before  survey
	fresh   map[identity]Outcome // the namespaces and CRDs that this Apply has written
	settled time.Time
}

func (a *applier) noteFoundations(stage []*Result) {
	for _, r := range stage {
		id := identityOf(r.Manifest.Object)
		if stageOf(id.kind) != foundations || r.Outcome != Created && r.Outcome != Changed {
			continue
		}
		a.fresh[id], a.settled = r.Outcome, time.Now().Add(settleTime)
		if id.kind == crdKind {
			a.discovery.Invalidate()
		}
	}
}

// foundationsOf says what this Apply did to an object's namespace and CRD.
func (a *applier) foundationsOf(r *Result) (namespace, crd Outcome) {
	return a.fresh[identity{kind: namespaceKind, name: r.Manifest.Object.GetNamespace()}],
		a.fresh[identity{kind: crdKind, name: r.Resource.GroupResource().String()}]
}

func (a *applier) apply(ctx context.Context, r *Result) error {
	namespace, crd := a.foundationsOf(r)
	if a.opts.DryRun && (namespace == Created || crd == Created) {
		r.Outcome = Created // the server cannot check it
		return nil
	}
	id, client := identityOf(r.Manifest.Object), a.clientFor(r)
	before, err := a.before.get(ctx, client, id)
	if err != nil {
		return err
	}
	isFoundation := stageOf(id.kind) == foundations && !a.opts.DryRun
	if isFoundation && before != nil && before.GetDeletionTimestamp() != nil {
		// It would take no new objects, and then vanish.
		if err := client.WaitGone(ctx, id.name, before.GetUID()); err != nil {
			return err
		}
	}
	if r.Live, err = a.send(ctx, client, r); err != nil {
		return err
	}
	r.Outcome, r.stored = compare(before, r.Live), !a.opts.DryRun
	if isFoundation {
		return a.awaitReady(ctx, r, false, func(Readiness) {})
	}
	return nil
}

func (a *applier) send(ctx context.Context, client ResourceClient, r *Result) (*unstructured.Unstructured, error) {
	opts := rest.ApplyOptions{
		FieldManager: a.opts.FieldManager, Force: a.opts.Force, DryRun: dryRun(a.opts.DryRun), FieldValidation: metav1.FieldValidationStrict,
	}
	// A file is meant to be applied whole, even if it was saved from a server.
	obj := withOwnMetadata(r.Manifest.Object)
	obj.SetCreationTimestamp(metav1.Time{})
	pause := backoff.Backoff{First: 20 * time.Millisecond, Max: time.Second}
	for {
		live, err := client.Apply(ctx, obj, opts)
		if err == nil || !a.tooEarly(r, err) || pause.Wait(ctx) != nil {
			return live, err
		}
	}
}

// tooEarly reports whether a refusal may come from a server that has yet to load
// a CRD or its new schema, or to give a new namespace its service account.
func (a *applier) tooEarly(r *Result, err error) bool {
	switch namespace, crd := a.foundationsOf(r); {
	case a.opts.DryRun || time.Now().After(a.settled) || errors.Is(err, rest.ErrOutcomeUnknown):
		return false
	case apierrors.IsNotFound(err):
		return namespace == Created || crd != ""
	case apierrors.IsForbidden(err):
		return namespace == Created && r.Resource.Kind == "Pod"
	default:
		return crd == Changed && !apierrors.IsConflict(err)
	}
}

func dryRun(on bool) []string {
	if on {
		return []string{metav1.DryRunAll}
	}
	return nil
}

// compare goes by content. The resourceVersion does not move in a dry run, and
// does move when a controller writes the status.
func compare(before, after *unstructured.Unstructured) Outcome {
	if before == nil || before.GetUID() != after.GetUID() {
		return Created
	}
	content := func(obj *unstructured.Unstructured) map[string]any {
		members := withOwnMetadata(obj).Object
		delete(members, "status")
		for _, name := range []string{"resourceVersion", "managedFields", "selfLink"} {
			unstructured.RemoveNestedField(members, "metadata", name)
		}
		return members
	}
	if reflect.DeepEqual(content(before), content(after)) {
		return Unchanged
	}
	return Changed
}
