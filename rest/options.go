package rest

import (
	"net/url"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// GetOptions are the options of a Get; see [metav1.GetOptions].
type GetOptions struct {
	// ResourceVersion lets the server answer from its cache with any state at
	// least that new; "0" accepts any. Empty asks for the latest.
	ResourceVersion string
	// Export and Exact ask a server older than 1.19, or a federation server, to
	// strip cluster-specific fields, or to keep them.
	Export, Exact bool
	// Pretty indents a JSON reply.
	Pretty bool
}

// Query returns the options as query parameters.
func (o GetOptions) Query() url.Values {
	var q query
	q.text("resourceVersion", o.ResourceVersion)
	q.flag("export", o.Export)
	q.flag("exact", o.Exact)
	q.flag("pretty", o.Pretty)
	return url.Values(q)
}

// ListOptions are the options of a List or Watch; see [metav1.ListOptions].
type ListOptions struct {
	// LabelSelector and FieldSelector restrict the objects, as in "app=web".
	LabelSelector, FieldSelector string
	// ShardSelector restricts the objects by hash. Most servers ignore it.
	ShardSelector string
	// ResourceVersion is where a watch starts, or the version of a list as
	// ResourceVersionMatch interprets it. Empty means the latest state.
	ResourceVersion      string
	ResourceVersionMatch metav1.ResourceVersionMatch
	// Limit is the size of a page, and Continue the token from the page before.
	Limit    int64
	Continue string
	// TimeoutSeconds bounds the call on the server, and ends a watch.
	TimeoutSeconds *int64
	// Watch is set by Watch. List refuses it.
	Watch bool
	// AllowWatchBookmarks delivers a watch's bookmark events to the caller.
	AllowWatchBookmarks bool
	// SendInitialEvents starts a watch with the present objects and a bookmark.
	SendInitialEvents *bool
	// LegacyWatchPath makes Watch use the deprecated /watch/ paths: that of one
	// object if FieldSelector fixes metadata.name, otherwise the collection's.
	LegacyWatchPath bool
	// Pretty indents a JSON reply.
	Pretty bool
}

// Query returns the options as query parameters.
func (o ListOptions) Query() url.Values {
	var q query
	q.text("labelSelector", o.LabelSelector)
	q.text("fieldSelector", o.FieldSelector)
	q.text("shardSelector", o.ShardSelector)
	q.text("resourceVersion", o.ResourceVersion)
	q.text("resourceVersionMatch", string(o.ResourceVersionMatch))
	if o.Limit != 0 {
		q.number("limit", &o.Limit)
	}
	q.text("continue", o.Continue)
	q.number("timeoutSeconds", o.TimeoutSeconds)
	q.flag("watch", o.Watch)
	q.flag("allowWatchBookmarks", o.AllowWatchBookmarks)
	q.choice("sendInitialEvents", o.SendInitialEvents)
	q.flag("pretty", o.Pretty)
	return url.Values(q)
}

// CreateOptions are the options of a Create; see [metav1.CreateOptions].
type CreateOptions struct {
	// DryRun, set to metav1.DryRunAll, runs the request but stores nothing.
	DryRun []string
	// FieldManager names the writer in managedFields.
	FieldManager string
	// FieldValidation says what the server does about unknown and repeated
	// fields: "Ignore", "Warn" or "Strict".
	FieldValidation string
	// Pretty indents a JSON reply.
	Pretty bool
}

// Query returns the options as query parameters.
func (o CreateOptions) Query() url.Values {
	var q query
	q.list("dryRun", o.DryRun)
	q.text("fieldManager", o.FieldManager)
	q.text("fieldValidation", o.FieldValidation)
	q.flag("pretty", o.Pretty)
	return url.Values(q)
}

// UpdateOptions are the options of an Update; see [metav1.UpdateOptions]. The
// fields mean what they do in [CreateOptions].
type UpdateOptions struct {
	DryRun          []string
	FieldManager    string
	FieldValidation string
	Pretty          bool
}

// Query returns the options as query parameters.
func (o UpdateOptions) Query() url.Values { return CreateOptions(o).Query() }

// PatchOptions are the options of a Patch; see [metav1.PatchOptions]. The
// fields shared with [CreateOptions] mean the same.
type PatchOptions struct {
	DryRun []string
	// Force takes fields from other managers. Only an apply patch may set it.
	Force           *bool
	FieldManager    string
	FieldValidation string
	Pretty          bool
}

// Query returns the options as query parameters.
func (o PatchOptions) Query() url.Values {
	q := query(CreateOptions{o.DryRun, o.FieldManager, o.FieldValidation, o.Pretty}.Query())
	q.choice("force", o.Force)
	return url.Values(q)
}

// ApplyOptions are the options of an Apply; see [metav1.ApplyOptions]. The
// fields shared with [CreateOptions] mean the same.
type ApplyOptions struct {
	DryRun []string
	// Force takes fields from other managers instead of failing with a conflict.
	Force bool
	// FieldManager is required: it owns the fields that are applied.
	FieldManager    string
	FieldValidation string
	// Zero lists the JSON paths of fields to send although their Go value is
	// zero, such as "spec.paused".
	Zero []string
	// Only lists the JSON paths of the fields to send, in the manner of Zero.
	// Unless it is nil, the rest of the object is left out, apart from what
	// identifies it and its list items. A nil pointer, slice or map is not sent.
	Only   []string
	Pretty bool
}

// Query returns the options as query parameters.
func (o ApplyOptions) Query() url.Values {
	q := query(CreateOptions{o.DryRun, o.FieldManager, o.FieldValidation, o.Pretty}.Query())
	q.flag("force", o.Force)
	return url.Values(q)
}

// DeleteOptions are the options of a Delete; see [metav1.DeleteOptions].
type DeleteOptions struct {
	// GracePeriodSeconds is how long the object has to end; 0 is at once.
	GracePeriodSeconds *int64
	// Preconditions name the UID or resourceVersion that the object must have.
	Preconditions *metav1.Preconditions
	// OrphanDependents is the older form of PropagationPolicy.
	OrphanDependents *bool
	// PropagationPolicy says what becomes of the objects that this one owns.
	PropagationPolicy *metav1.DeletionPropagation
	// DryRun, set to metav1.DryRunAll, runs the request but deletes nothing.
	DryRun []string
	// IgnoreStoreReadErrorWithClusterBreakingPotential deletes an object that
	// the server cannot read, without running its finalizers.
	IgnoreStoreReadErrorWithClusterBreakingPotential *bool
	// Pretty indents a JSON reply.
	Pretty bool
}

// Query returns the options as query parameters. Preconditions have none: they
// travel in the body.
func (o DeleteOptions) Query() url.Values {
	var q query
	q.number("gracePeriodSeconds", o.GracePeriodSeconds)
	q.choice("orphanDependents", o.OrphanDependents)
	if o.PropagationPolicy != nil {
		q.text("propagationPolicy", string(*o.PropagationPolicy))
	}
	q.list("dryRun", o.DryRun)
	q.choice("ignoreStoreReadErrorWithClusterBreakingPotential", o.IgnoreStoreReadErrorWithClusterBreakingPotential)
	q.flag("pretty", o.Pretty)
	return url.Values(q)
}

// query collects the parameters that are set, and stays nil if none is.
type query url.Values

func (q *query) list(name string, values []string) {
	if len(values) == 0 {
		return
	}
	if *q == nil {
		*q = query{}
	}
	(*q)[name] = values
}

func (q *query) text(name, value string) {
	if value != "" {
		q.list(name, []string{value})
	}
}

func (q *query) flag(name string, set bool) {
	if set {
		q.text(name, "true")
	}
}

func (q *query) choice(name string, value *bool) {
	if value != nil {
		q.text(name, strconv.FormatBool(*value))
	}
}

func (q *query) number(name string, value *int64) {
	if value != nil {
		q.text(name, strconv.FormatInt(*value, 10))
	}
}
