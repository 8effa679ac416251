package dynamic

import (
	"fmt"
	"maps"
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
	for _, c := range all {
		found.note(meaningOfCondition(c), where+c.String())
	}
	if s.lagBehind(all) {
		found.note(bad, where+unobserved().Detail)
	}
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
	for _, name := range []string{"listeners", "ancestors", "ingress"} {
		for i, entry := range at[[]any](s.status, name) {
			s.readConditions(found, fmt.Sprintf("%s[%d]: ", name, i), conditionsOf(entry))
		}
	}
	// A controller may leave its entry behind when a route moves to another parent.
	reported := map[string]bool{}
	parents := at[[]any](s.status, "parents")
	isOld := func(entry any) bool { return s.lagBehind(conditionsOf(entry)) }
	if current := slices.DeleteFunc(slices.Clone(parents), isOld); len(current) > 0 {
		parents = current
	}
	for _, entry := range parents {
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

var phaseFields = []string{"phase", "state", "status", "health"}

func (s subject) readPhases(found *findings) {
	read := func(name string) {
		value := at[string](s.status, name)
		for _, inner := range phaseFields { // as in health: {status: Degraded}
			if value == "" {
				value = at[string](s.status, name, inner)
			}
		}
		found.note(meaningOfPhase(value), fmt.Sprintf("its %s is %s", name, value))
	}
	for _, name := range phaseFields {
		read(name)
	}
	if found.readable {
		return
	}
	// A field such as clusterStatus may be about one part only, so it counts last.
	for _, name := range slices.Sorted(maps.Keys(s.status)) {
		if words := wordsOf(name); len(words) > 1 && slices.Contains(phaseFields, words[len(words)-1]) && !otherTimes[words[0]] {
			read(name)
		}
	}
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
