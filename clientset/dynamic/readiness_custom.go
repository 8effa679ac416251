package dynamic

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// custom judges a kind that has no rule of its own.
func (s subject) custom() Readiness {
	all := conditionsOf(s.status)
	stalled := all.find("Stalled")
	switch {
	case all.find("Ready").isTrue():
		return s.await("Ready")
	case stalled.isTrue() && !s.outdated(stalled):
		return failed(stalled.String())
	case s.hasEndedBadly(all):
		return failed(s.findings(all).trouble)
	case all.find("Ready") != nil:
		return s.await("Ready")
	}
	switch found := s.findings(all); {
	case found.trouble != "":
		return Readiness{Detail: found.trouble}
	case found.readable || len(s.status) == 0:
		return ready()
	}
	return notJudged("no rule can read its status")
}

// hasEndedBadly reports whether an object says that it has failed, and surely
// means the spec that it has now.
func (s subject) hasEndedBadly(all conditions) bool {
	_, current := observedGeneration(s.status) // an outdated status does not get here
	saysFailed := strings.EqualFold(s.phase(), "Failed") || all.find("Failed").isTrue() && !s.outdated(all.find("Failed"))
	return saysFailed && (current || s.generation <= 1)
}

// findings is what the conventions make of a status.
type findings struct {
	readable bool
	trouble  string // the first that was found
}

func (f *findings) note(m meaning, detail string) {
	f.readable = f.readable || m != unknown
	if m == bad && f.trouble == "" {
		f.trouble = detail
	}
}

func (s subject) findings(all conditions) (found findings) {
	s.readConditions(&found, "", all)
	s.readNested(&found)
	s.readPhases(&found)
	s.readCounts(&found)
	return found
}

func (s subject) readConditions(found *findings, where string, all conditions) {
	finished := slices.ContainsFunc([]string{"Complete", "Completed", "Succeeded"}, func(name string) bool { return all.find(name).isTrue() })
	for _, c := range all {
		switch {
		case finished && c.status() == "Unknown": // a step that was never needed
		case c.isFalse() && s.askedFor(c.reason()):
			found.readable = true
		default:
			found.note(meaningOfCondition(c), where+c.String())
		}
	}
	if s.lagBehind(all) {
		found.note(bad, where+unobserved().Detail)
	}
}

// askedFor reports whether a reason or a phase says that the object is switched
// off, in the word with which its spec asks for that, and names no trouble.
func (s subject) askedFor(state string) bool {
	said := wordsOf(state)
	if !offWords.anyOf(said) || troubleWords.anyOf(said) || unfinishedWords.anyOf(said) || negations.anyOf(said) {
		return false
	}
	asks := func(part any) bool {
		return slices.ContainsFunc([]string{"state", "desiredState", "desiredPhase"}, func(name string) bool {
			wanted := strings.ToLower(at[string](part, name))
			return offWords[wanted] && slices.Contains(said, wanted)
		})
	}
	return asks(s.spec) || slices.ContainsFunc(slices.Collect(maps.Values(s.spec)), asks)
}

// lagBehind reports whether conditions describe an older generation. One that
// marks a past event may stay behind, but not all, and not those that sum up.
func (s subject) lagBehind(all conditions) bool {
	var old, current bool
	for _, c := range all {
		switch observed, _ := observedGeneration(c); {
		case observed == 0:
		case observed >= s.generation:
			current = true
		case c.name() == "Available" || c.name() == "Programmed":
			return true
		default:
			old = true
		}
	}
	return old && !current
}

// readNested reads the lists whose entries have conditions: Gateway API's
// listeners, a route's parents, a policy's ancestors, and OpenShift's routers.
func (s subject) readNested(found *findings) {
	for _, name := range []string{"listeners", "ingress"} {
		for i, entry := range at[[]any](s.status, name) {
			s.readConditions(found, fmt.Sprintf("%s[%d]: ", name, i), conditionsOf(entry))
		}
	}
	for _, entry := range s.answers("ancestors", "ancestorRef") {
		s.readConditions(found, "ancestor "+at[string](entry, "ancestorRef", "name")+": ", conditionsOf(entry))
	}
	reported := map[string]bool{}
	for _, entry := range s.answers("parents", "parentRef") {
		name := at[string](entry, "parentRef", "name")
		reported[name] = true
		s.readConditions(found, "parent "+name+": ", conditionsOf(entry))
	}
	if !strings.HasSuffix(s.kind, "Route.gateway.networking.k8s.io") {
		return
	}
	for _, ref := range at[[]any](s.spec, "parentRefs") {
		// Only a mesh would answer for a Service, and not every mesh does.
		if name := at[string](ref, "name"); !reported[name] && at[string](ref, "kind") != "Service" {
			found.note(bad, "parent "+name+" has not reported on it")
		}
	}
}

// answers returns the entries that count in a list that several controllers write.
// One may leave its entry behind when the object moves to another Gateway, or fail
// to find a target that is another's.
func (s subject) answers(list, ref string) []any {
	all := at[[]any](s.status, list)
	current := slices.DeleteFunc(slices.Clone(all), func(entry any) bool { return s.lagBehind(conditionsOf(entry)) })
	if len(current) == 0 {
		return all
	}
	accepted := func(entry any) condition { return conditionsOf(entry).find("Accepted") }
	return slices.DeleteFunc(slices.Clone(current), func(entry any) bool {
		return accepted(entry).reason() == "TargetNotFound" && slices.ContainsFunc(current, func(other any) bool {
			return accepted(other).isTrue() && reflect.DeepEqual(at[any](other, ref), at[any](entry, ref))
		})
	})
}

var phaseFields = []string{"phase", "state", "status", "health"}

func (s subject) readPhases(found *findings) {
	read := func(names []string) {
		for _, name := range names {
			found.note(meaningOfPhase(s.phaseIn(name)), fmt.Sprintf("its %s is %s", name, s.phaseIn(name)))
		}
	}
	read(phaseFields)
	if found.readable {
		return
	}
	// A field such as clusterStatus may be about one part only, so it counts last.
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(s.status)) {
		if words := wordsOf(name); len(words) > 1 && slices.Contains(phaseFields, words[len(words)-1]) && !otherTimes[words[0]] {
			parts = append(parts, name)
		}
	}
	// What has been switched off does not need its parts.
	found.readable = slices.ContainsFunc(slices.Concat(phaseFields, parts), func(name string) bool { return s.askedFor(s.phaseIn(name)) })
	if !found.readable {
		read(parts)
	}
}

// phaseIn returns the text of a field, or of one inside it, as in health: {status: Degraded}.
func (s subject) phaseIn(name string) string {
	value := at[string](s.status, name)
	for _, inner := range phaseFields {
		value = cmp.Or(value, at[string](s.status, name, inner))
	}
	return value
}

func (s subject) readCounts(found *findings) {
	for _, name := range []string{"error", "errorMessage", "errorDescription", "failureMessage", "failureReason"} {
		if message := at[string](s.status, name) + at[string](s.status, name, "message"); message != "" {
			found.note(bad, "it reports an error: "+message)
		}
	}
	for _, name := range []string{"ready", "readyToUse", "healthy"} {
		if value, stated := s.status[name].(bool); stated {
			found.note(goodIf(value), "its "+name+" is false")
		}
	}
	wanted, scaled := integer(s.spec["replicas"])
	for _, t := range []tally{{"readyReplicas", "ready", wanted}, {"availableReplicas", "available", wanted}} {
		if n, stated := integer(s.status[t.field]); stated && scaled {
			found.note(goodIf(n >= t.due), fmt.Sprintf("%d of %d replicas are %s", n, t.due, t.word))
		}
	}
	if due, onNodes := integer(s.status["desiredNumberScheduled"]); onNodes { // as in a DaemonSet
		n := s.count("numberReady")
		found.note(goodIf(n >= due), fmt.Sprintf("%d of %d pods are ready", n, due))
	}
}

// writesNoStatus knows the kinds whose CRDs promise a status that, on default
// settings, no controller writes.
func writesNoStatus(obj *unstructured.Unstructured) bool {
	kind := obj.GroupVersionKind()
	is := func(kinds ...string) bool { return slices.Contains(kinds, kind.Kind) }
	switch group := "." + kind.Group; {
	case strings.HasSuffix(group, ".istio.io"):
		return kind.Group != "install.istio.io"
	case strings.HasSuffix(group, ".crossplane.io"), strings.HasSuffix(group, ".upbound.io"):
		return is("ProviderConfig", "ClusterProviderConfig", "StoreConfig", "CompositionRevision")
	case strings.HasSuffix(group, ".tekton.dev"):
		return is("Task", "ClusterTask", "Pipeline", "StepAction", "Trigger", "TriggerBinding", "ClusterTriggerBinding", "TriggerTemplate")
	case kind.Group == "configuration.konghq.com":
		return is("KongPlugin", "KongClusterPlugin", "KongIngress")
	case kind.Group == "argoproj.io":
		return is("CronWorkflow") // until its first run
	case kind.Group == "source.toolkit.fluxcd.io":
		return is("HelmRepository") && at[string](obj.Object, "spec", "type") == "oci"
	}
	return false
}
