package dynamic

import "cmp"

// builtInRules has the kinds whose controllers have ways of their own.
var builtInRules = map[string]func(subject) Readiness{
	"Deployment.apps":       subject.deployment,
	"StatefulSet.apps":      subject.statefulSet,
	"DaemonSet.apps":        subject.daemonSet,
	"ReplicaSet.apps":       subject.replicaSet,
	"ReplicationController": subject.replicaSet,
	"Job.batch":             subject.job,
	"Pod":                   subject.pod,
	"PersistentVolumeClaim": subject.claim,
	"PersistentVolume":      subject.volume,
	"Service":               subject.service,

	"CustomResourceDefinition.apiextensions.k8s.io": subject.crd,
	"APIService.apiregistration.k8s.io":             func(s subject) Readiness { return s.await("Available") },
}

func (s subject) otherBuiltIn() Readiness {
	for _, name := range []string{"Failed", "Denied"} {
		if c := s.condition(name); c.isTrue() {
			return failed(c.String())
		}
	}
	if s.condition("Ready") != nil {
		return s.await("Ready")
	}
	return ready()
}

func (s subject) replicas() int64 {
	if replicas, stated := integer(s.spec["replicas"]); stated {
		return replicas
	}
	return 1
}

// A tally is a count of pods in a status, the word for them, and how many are due.
type tally struct {
	field, word string
	due         int64
}

// rollout is ready once each tally is reached, and no more pods than wanted are left.
func (s subject) rollout(wanted int64, tallies ...tally) Readiness {
	if s.count("observedGeneration") == 0 {
		return unobserved()
	}
	for _, t := range tallies {
		if n := s.count(t.field); n < t.due {
			state := waiting("%d of %d pods are %s", n, t.due, t.word)
			if c := s.condition("ReplicaFailure"); c.isTrue() {
				state.Detail += "; " + c.String()
			}
			return state
		}
	}
	if surplus := s.count("replicas") - wanted; surplus > 0 {
		return waiting("%d old pods are left", surplus)
	}
	return ready()
}

func (s subject) replicaSet() Readiness {
	return s.rollout(s.replicas(), tally{"availableReplicas", "available", s.replicas()})
}

func (s subject) deployment() Readiness {
	wanted := s.replicas()
	state := s.rollout(wanted, tally{"updatedReplicas", "updated", wanted}, tally{"availableReplicas", "available", wanted})
	switch {
	case state.Ready || state == unobserved():
		return state
	case s.heldByPause():
		return failed("it is paused, and will not roll out until it is resumed; " + state.Detail)
	case s.missedDeadline():
		return failed(s.condition("Progressing").String())
	}
	return state
}

func (s subject) missedDeadline() bool {
	return s.kind == "Deployment.apps" && s.condition("Progressing").reason() == "ProgressDeadlineExceeded"
}

// heldByPause reports whether a Deployment needs a rollout and is paused. One that
// is paused still scales the ReplicaSets that it has.
func (s subject) heldByPause() bool {
	hasOldPods := s.count("replicas") > s.count("updatedReplicas")
	neverRolledOut := s.count("replicas")+s.count("unavailableReplicas") == 0 && at[string](s.metadata, "annotations", revisionAnnotation) == ""
	return at[bool](s.spec, "paused") && s.count("updatedReplicas") < s.replicas() && (hasOldPods || neverRolledOut)
}

// updatesItself is false where pods change only when someone deletes them.
func (s subject) updatesItself() bool {
	return at[string](s.spec, "updateStrategy", "type") != "OnDelete"
}

func (s subject) statefulSet() Readiness {
	wanted, rolling := s.replicas(), at[map[string]any](s.spec, "updateStrategy", "rollingUpdate")
	var tallies []tally
	if s.updatesItself() {
		partition, _ := integer(rolling["partition"])
		tallies = append(tallies, tally{"updatedReplicas", "updated", wanted - partition})
	}
	tallies = append(tallies, tally{"readyReplicas", "ready", wanted})
	if delay, _ := integer(s.spec["minReadySeconds"]); delay > 0 { // older servers have neither field
		tallies = append(tallies, tally{"availableReplicas", "available", wanted})
	}
	state := s.rollout(wanted, tallies...)
	if update := at[string](s.status, "updateRevision"); state.Ready && s.updatesItself() && rolling == nil && update != at[string](s.status, "currentRevision") {
		return waiting("revision %s is not the current one yet", update)
	}
	return state
}

func (s subject) daemonSet() Readiness {
	wanted := s.count("desiredNumberScheduled")
	tallies := []tally{{"updatedNumberScheduled", "updated", wanted}, {"numberAvailable", "available", wanted}}
	if !s.updatesItself() {
		tallies = tallies[1:]
	}
	return s.rollout(wanted, tallies...)
}

func (s subject) isFinishedJob() bool {
	return s.kind == "Job.batch" && (s.condition("Complete").isTrue() || s.condition("Failed").isTrue())
}

func (s subject) job() Readiness {
	// FailureTarget is final too. Failed follows it once the last pod has ended.
	for _, name := range []string{"Failed", "FailureTarget"} {
		if c := s.condition(name); c.isTrue() {
			return failed(c.String())
		}
	}
	if s.condition("Complete").isTrue() || at[bool](s.spec, "suspend") {
		return ready()
	}
	return waiting("%d pods are active, %d have succeeded and %d have failed", s.count("active"), s.count("succeeded"), s.count("failed"))
}

func (s subject) phase() string { return at[string](s.status, "phase") }

func (s subject) failedPhase() Readiness {
	return failed(cmp.Or(at[string](s.status, "message"), "its phase is "+s.phase()))
}

func (s subject) pod() Readiness {
	switch s.phase() {
	case "Succeeded":
		return ready()
	case "Failed":
		return s.failedPhase()
	}
	return s.await("Ready")
}

func (s subject) claim() Readiness {
	switch s.phase() {
	case "Bound":
		return ready()
	case "Lost":
		return failed("it has lost its volume")
	}
	return waiting("it is not bound to a volume")
}

func (s subject) volume() Readiness {
	switch s.phase() {
	case "Available", "Bound":
		return ready()
	case "Failed":
		return s.failedPhase()
	}
	return waiting("its phase is %s", cmp.Or(s.phase(), "not reported"))
}

func (s subject) service() Readiness {
	// Many clusters have nothing that would ever give it an address.
	if at[string](s.spec, "type") == "LoadBalancer" && len(at[[]any](s.status, "loadBalancer", "ingress")) == 0 {
		return notJudged("it has no load balancer yet")
	}
	return ready()
}

func (s subject) crd() Readiness {
	if c := s.condition("NamesAccepted"); c.isFalse() {
		return failed(c.String())
	}
	// A server does not return to this condition once it is true, whatever its generation.
	if s.condition("Established").isTrue() {
		return ready()
	}
	return s.await("Established")
}

// lacksCABundle reports whether a CRD is held back until its conversion webhook gets a valid CA.
func (s subject) lacksCABundle() bool {
	return s.condition("Established").reason() == "InvalidCABundle"
}
