package dynamic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
	// Prune, if it names a set, also deletes what has left that set.
	Prune PruneOptions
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
//
// An object that plain kubectl apply has managed is taken over, so that a key which
// has left its manifest is removed. With [ApplyOptions.Prune], the results end with
// one for each object that has left the set.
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
	a := &applier{
		Client: c, opts: opts, foundations: map[identity]*Result{},
		workers: &workers{limit: opts.Concurrency, progress: opts.Progress},
	}
	if opts.Prune.Set == "" {
		return results, a.applyAll(ctx, results)
	}
	if len(results) == 0 {
		return nil, fmt.Errorf("%w, and all of the set %q would be pruned", ErrNoObjects, opts.Prune.Set)
	}
	a.set, err = c.openSet(ctx, opts.Prune.Set, opts.Namespace)
	if err == nil {
		err = a.set.admit(results)
	}
	if err != nil {
		return nil, fmt.Errorf("use the set %q: %w", opts.Prune.Set, err)
	}
	if err := a.announceSet(ctx, results); err != nil {
		return results, err
	}
	// The UIDs are recorded after a failure too, or a later run could take a copy for a member.
	err = a.applyAll(ctx, results)
	a.set.record(results)
	if err == nil || ctx.Err() == nil {
		err = errors.Join(err, a.saveSet(ctx))
	}
	if err != nil {
		return results, err
	}
	pruned, err := a.prune(ctx, results)
	return append(results, pruned...), err
}

const (
	// cacheLag is how long a server's caches may take to catch up with a new object.
	cacheLag = 5 * time.Second
	// injectionTime is how long a CRD's objects wait for its CA to be injected.
	injectionTime = time.Minute
)

// applier holds the state of one Apply, which changes only between stages.
type applier struct {
	*Client
	opts        ApplyOptions
	workers     *workers
	set         *applySet // nil without pruning
	before      survey
	foundations map[identity]*Result // the namespaces and CRDs that have been applied
	// cachesCurrent is when the server will have caught up with what later stages need.
	cachesCurrent time.Time
}

// announceSet records the members before they are applied. Only the namespace
// that the record is kept in comes earlier.
func (a *applier) announceSet(ctx context.Context, results []Result) error {
	home := identity{kind: namespaceKind, name: a.set.parent.namespace}
	if i := slices.IndexFunc(results, func(r Result) bool { return identityOf(r.Manifest.Object) == home }); i >= 0 {
		if err := a.applyStage(ctx, []*Result{&results[i]}); err != nil {
			return err
		}
		if results[i].Outcome == Created {
			a.set.version = "" // any parent has gone with the old namespace
		}
	}
	return a.saveSet(ctx)
}

func (a *applier) saveSet(ctx context.Context) error {
	if a.opts.DryRun {
		return nil
	}
	return a.set.save(ctx)
}

// applyAll applies what has not had its turn. The objects of a CRD that lacks its
// CA come after all others, since one of those may be what injects it.
func (a *applier) applyAll(ctx context.Context, results []Result) error {
	var last, crds []*Result
	for _, stage := range inStages(results) {
		var due []*Result
		for _, r := range stage {
			switch _, crd := a.foundationsOf(r); {
			case r.Outcome != Skipped:
			case !crd.stored || !subjectOf(crd.Live).lacksCABundle():
				due = append(due, r)
			case slices.Contains(crds, crd):
				last = append(last, r)
			default:
				last, crds = append(last, r), append(crds, crd)
			}
		}
		if err := a.applyStage(ctx, due); err != nil {
			return err
		}
	}
	if len(last) == 0 {
		return nil
	}
	injection, cancel := context.WithTimeout(ctx, injectionTime)
	defer cancel()
	for _, crd := range crds {
		a.rest.Logger().InfoContext(ctx, "waiting for a CRD to get a valid caBundle before applying its objects", "crd", crd.Live.GetName(), "limit", injectionTime)
		// If the time passes, each object's own error says what it lacks.
		if err := a.awaitCRD(injection, crd, nil); ctx.Err() != nil {
			return errors.Join(crd.Manifest.blame(err), context.Cause(ctx))
		}
	}
	a.discovery.Invalidate()
	a.cachesCurrent = time.Now().Add(cacheLag)
	return a.applyStage(ctx, last)
}

func (a *applier) applyStage(ctx context.Context, stage []*Result) error {
	a.before = a.survey(ctx, stage, a.opts.Concurrency)
	err := a.workers.run(ctx, stage, func(r *Result) error { return a.apply(ctx, r) })
	for _, r := range stage {
		id, written := identityOf(r.Manifest.Object), r.Outcome == Created || r.Outcome == Changed
		place := stageOf(r.Manifest.Object)
		if place == foundations {
			a.foundations[id] = r
		}
		if written && place <= policies {
			a.cachesCurrent = time.Now().Add(cacheLag)
		}
		if written && id.kind == crdKind {
			a.discovery.Invalidate()
		}
	}
	return err
}

// foundationsOf returns what this Apply did to an object's namespace and CRD, or empty results.
func (a *applier) foundationsOf(r *Result) (namespace, crd *Result) {
	return cmp.Or(a.foundations[namespaceOf(r)], &Result{}), cmp.Or(a.foundations[crdOf(r)], &Result{})
}

func namespaceOf(r *Result) identity {
	return identity{kind: namespaceKind, name: r.Manifest.Object.GetNamespace()}
}

func crdOf(r *Result) identity {
	return identity{kind: crdKind, name: r.Resource.GroupResource().String()}
}

// awaitCRD waits until a CRD is established, or enough is, and keeps its result's Live current.
func (a *applier) awaitCRD(ctx context.Context, r *Result, enough func(*unstructured.Unstructured) bool) error {
	if ReadinessOf(r.Live).Ready {
		return nil
	}
	w := &waiter{judge: &judge{client: a.Client}, result: r, progress: func(Readiness) {}, enough: enough}
	err := w.wait(ctx)
	r.Live = cmp.Or(w.seen, r.Live)
	return err
}
