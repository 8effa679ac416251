package dynamic

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/internal/verbs/apigroup"
)

// Readiness is how far an object is from doing its job.
type Readiness struct {
	// Ready means that there is nothing to wait for.
	Ready bool
	// Failed means that waiting will not help.
	Failed bool
	// NotJudged comes with Ready when no rule could tell how the object is doing.
	NotJudged bool
	// Detail is for people, as in "1 of 3 pods are updated".
	Detail string
}

// ReadinessOf judges an object by its status. A built-in kind has the rule of its
// controller: a workload is ready when its rollout is over, a Job when it is
// complete. A custom kind is read by convention: Ready=True decides, and without it
// the other conditions and the phase must report no trouble and no unfinished work.
// A status that describes an older generation does not count.
//
// It sees the object alone. [Client.WaitReady] also asks whether a status is yet
// to come, and whether a failure is left over from an earlier change.
func ReadinessOf(obj *unstructured.Unstructured) Readiness {
	s := subjectOf(obj)
	// A Job with a TTL starts to go as soon as it ends, and its end still counts.
	if obj.GetDeletionTimestamp() != nil && !s.isFinishedJob() {
		return waiting("it is being deleted")
	}
	switch rule := builtInRules[s.kind]; {
	case s.outdated(s.status) && !writesNoStatus(obj):
		return unobserved()
	case rule != nil:
		return rule(s)
	case apigroup.BuiltIn(obj.GroupVersionKind().Group):
		return s.otherBuiltIn()
	}
	return s.custom()
}

func ready() Readiness { return Readiness{Ready: true, Detail: "ready"} }

func notJudged(why string) Readiness {
	return Readiness{Ready: true, NotJudged: true, Detail: "not judged: " + why}
}

func waiting(format string, args ...any) Readiness {
	return Readiness{Detail: fmt.Sprintf(format, args...)}
}

func failed(detail string) Readiness { return Readiness{Failed: true, Detail: detail} }

func unobserved() Readiness { return waiting("its controller has not seen the latest change") }

// A subject is the parts of an object that readiness depends on.
type subject struct {
	kind                   string // with its group, as in "Deployment.apps"
	metadata, spec, status map[string]any
	generation             int64
}

func subjectOf(obj *unstructured.Unstructured) subject {
	part := func(name string) map[string]any { return at[map[string]any](obj.Object, name) }
	return subject{kindOf(obj), part("metadata"), part("spec"), part("status"), obj.GetGeneration()}
}

// observedGeneration returns the generation that a status or a condition describes.
func observedGeneration(part map[string]any) (generation int64, stated bool) {
	if text, isText := part["observedGeneration"].(string); isText {
		generation, err := strconv.ParseInt(text, 10, 64) // some controllers put a hash here
		return generation, err == nil
	}
	return integer(part["observedGeneration"])
}

// integer also accepts the float64 that encoding/json makes of a number.
func integer(value any) (int64, bool) {
	switch n := value.(type) {
	case int64:
		return n, true
	case int:
		return int64(n), true
	case float64:
		return int64(n), true
	}
	return 0, false
}

// outdated reports whether a status or a condition describes an older generation.
func (s subject) outdated(part map[string]any) bool {
	observed, stated := observedGeneration(part)
	return stated && observed < s.generation
}

func (s subject) count(name string) int64 {
	n, _ := integer(s.status[name])
	return n
}

func (s subject) condition(name string) condition { return conditionsOf(s.status).find(name) }

// await is ready once a condition is true.
func (s subject) await(name string) Readiness {
	switch c := s.condition(name); {
	case c == nil:
		return waiting("%s is not reported", name)
	case s.outdated(c):
		return unobserved()
	case c.isTrue():
		return ready()
	default:
		return Readiness{Detail: c.String()}
	}
}

// A condition is one entry of status.conditions. Nil stands for an absent one.
type condition map[string]any

func (c condition) name() string   { return at[string](c["type"]) }
func (c condition) reason() string { return at[string](c["reason"]) }
func (c condition) isTrue() bool   { return strings.EqualFold(c.status(), "True") }
func (c condition) isFalse() bool  { return strings.EqualFold(c.status(), "False") }

func (c condition) status() string {
	if b, isBool := c["status"].(bool); isBool {
		return strconv.FormatBool(b)
	}
	return at[string](c["status"])
}

func (c condition) String() string {
	why := cmp.Or(at[string](c["message"]), c.reason())
	return strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", c.name(), cmp.Or(c.status(), "reported"), why), ": ")
}

type conditions []condition

// conditionsOf returns the conditions of a status, or of an entry in one. Of a
// type that is repeated, as in a history, it keeps the last.
func conditionsOf(part any) (all conditions) {
	seen := map[string]bool{}
	for _, entry := range slices.Backward(at[[]any](part, "conditions")) {
		if c := condition(at[map[string]any](entry)); c.name() != "" && !seen[c.name()] {
			seen[c.name()], all = true, append(all, c)
		}
	}
	slices.Reverse(all)
	return all
}

func (all conditions) find(name string) condition {
	for _, c := range all {
		if c.name() == name {
			return c
		}
	}
	return nil
}
