package dynamic

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Readiness is how far an object is from doing its job.
type Readiness struct {
	Ready bool
	// Failed means that waiting will not help.
	Failed bool
	// Detail is for people, as in "1 of 3 replicas are updated".
	Detail string
}

func ready() Readiness { return Readiness{Ready: true, Detail: "ready"} }

func waiting(format string, args ...any) Readiness {
	return Readiness{Detail: fmt.Sprintf(format, args...)}
}

// ReadinessOf judges an object by its status. A workload is ready when its
// rollout is over, a Job when it is complete or suspended, a CRD when it is
// established, and any other object unless it has a Ready condition that is not
// true. A status that describes an older generation does not count.
func ReadinessOf(obj *unstructured.Unstructured) Readiness {
	s := state{at[map[string]any](obj.Object, "spec"), at[map[string]any](obj.Object, "status"), obj.GetGeneration()}
	switch {
	case obj.GetDeletionTimestamp() != nil:
		return waiting("it is being deleted")
	case s.outdated(s.status):
		return unobserved()
	}
	switch identityOf(obj).kind.String() {
	case "Deployment.apps":
		return s.deployment()
	case "StatefulSet.apps":
		return s.statefulSet()
	case "DaemonSet.apps":
		return s.daemonSet()
	case "ReplicaSet.apps", "ReplicationController":
		return s.rollout(s.replicas(), tally{"availableReplicas", "available"})
	case "Job.batch":
		return s.job()
	case "Pod":
		return s.pod()
	case crdKind.String():
		if s.is("NamesAccepted", "False") {
			return s.failure("NamesAccepted")
		}
		return s.await("Established")
	case "APIService.apiregistration.k8s.io":
		return s.await("Available")
	}
	if s.condition("Ready") == nil {
		return ready()
	}
	return s.await("Ready")
}

func unobserved() Readiness { return waiting("its controller has not seen the latest change") }

// state is the parts of an object that readiness depends on.
type state struct {
	spec, status map[string]any
	generation   int64
}

// outdated reports whether a status or a condition describes an older generation.
func (s state) outdated(part map[string]any) bool {
	observed, stated := part["observedGeneration"].(int64)
	return stated && observed < s.generation
}

func (s state) count(name string) int64 { return at[int64](s.status, name) }

func (s state) replicas() int64 {
	if replicas, stated := s.spec["replicas"].(int64); stated {
		return replicas
	}
	return 1
}

func (s state) condition(name string) map[string]any {
	for _, condition := range at[[]any](s.status, "conditions") {
		if at[string](condition, "type") == name {
			return at[map[string]any](condition)
		}
	}
	return nil
}

func (s state) is(name, status string) bool { return at[string](s.condition(name), "status") == status }

func (s state) describe(name string) string {
	c := s.condition(name)
	why := cmp.Or(at[string](c, "message"), at[string](c, "reason"))
	return strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", name, cmp.Or(at[string](c, "status"), "not reported"), why), ": ")
}

func (s state) failure(name string) Readiness {
	return Readiness{Failed: true, Detail: s.describe(name)}
}

func (s state) await(name string) Readiness {
	switch {
	case s.outdated(s.condition(name)):
		return unobserved()
	case s.is(name, "True"):
		return ready()
	}
	return Readiness{Detail: s.describe(name)}
}

// tally is a count of pods in a status, and the word for them.
type tally struct{ field, word string }

// rollout is ready once each tally has reached the wanted number, and no more
// pods than that are left.
func (s state) rollout(wanted int64, tallies ...tally) Readiness {
	if s.count("observedGeneration") == 0 {
		return unobserved()
	}
	for _, t := range tallies {
		if n := s.count(t.field); n < wanted {
			return waiting("%d of %d pods are %s", n, wanted, t.word)
		}
	}
	if surplus := s.count("replicas") - wanted; surplus > 0 {
		return waiting("%d old pods are left", surplus)
	}
	return ready()
}

func (s state) deployment() Readiness {
	if at[string](s.condition("Progressing"), "reason") == "ProgressDeadlineExceeded" {
		return s.failure("Progressing")
	}
	return s.rollout(s.replicas(), tally{"updatedReplicas", "updated"}, tally{"availableReplicas", "available"})
}

// updatesItself is false where pods change only when someone deletes them.
func (s state) updatesItself() bool {
	return at[string](s.spec, "updateStrategy", "type") != "OnDelete"
}

func (s state) statefulSet() Readiness {
	due := s.replicas() - at[int64](s.spec, "updateStrategy", "rollingUpdate", "partition")
	if updated := s.count("updatedReplicas"); s.updatesItself() && updated < due {
		return waiting("%d of %d pods are updated", updated, due)
	}
	return s.rollout(s.replicas(), tally{"readyReplicas", "ready"})
}

func (s state) daemonSet() Readiness {
	tallies := []tally{{"updatedNumberScheduled", "updated"}, {"numberAvailable", "available"}}
	if !s.updatesItself() {
		tallies = tallies[1:]
	}
	return s.rollout(s.count("desiredNumberScheduled"), tallies...)
}

func (s state) job() Readiness {
	switch {
	case s.is("Failed", "True"):
		return s.failure("Failed")
	case s.is("Complete", "True") || at[bool](s.spec, "suspend"):
		return ready()
	}
	return waiting("%d pods are active, %d have succeeded and %d have failed", s.count("active"), s.count("succeeded"), s.count("failed"))
}

func (s state) pod() Readiness {
	switch at[string](s.status, "phase") {
	case "Succeeded":
		return ready()
	case "Failed":
		return Readiness{Failed: true, Detail: cmp.Or(at[string](s.status, "message"), "its phase is Failed")}
	}
	return s.await("Ready")
}
