package dynamic_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubeskiff/skiff/clientset/dynamic"
)

func TestReadinessFollowsEachKindsStatus(t *testing.T) {
	const (
		seen       = "observedGeneration: 2, "
		unobserved = "its controller has not seen the latest change"
	)
	for _, c := range []struct{ version, kind, spec, status, want string }{
		{"apps/v1", "Deployment", "replicas: 0", "", unobserved},
		{"apps/v1", "Deployment", "replicas: 0", seen, "ready"},
		{"apps/v1", "Deployment", "", "observedGeneration: 1, updatedReplicas: 1, availableReplicas: 1", unobserved},
		{"apps/v1", "Deployment", "replicas: 2", seen + "replicas: 2, updatedReplicas: 1, availableReplicas: 2", "1 of 2 pods are updated"},
		{"apps/v1", "Deployment", "replicas: 2", seen + "replicas: 4, updatedReplicas: 2, availableReplicas: 2", "2 old pods are left"},
		{"apps/v1", "StatefulSet", "replicas: 3", seen + "readyReplicas: 3, updatedReplicas: 1", "1 of 3 pods are updated"},
		{"apps/v1", "StatefulSet", "replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}", seen + "readyReplicas: 3, updatedReplicas: 1", "ready"},
		{"apps/v1", "StatefulSet", "replicas: 3, updateStrategy: {type: OnDelete}", seen + "readyReplicas: 2", "2 of 3 pods are ready"},
		{"apps/v1", "DaemonSet", "", seen + "desiredNumberScheduled: 2, numberAvailable: 2", "0 of 2 pods are updated"},
		{"apps/v1", "DaemonSet", "updateStrategy: {type: OnDelete}", seen + "desiredNumberScheduled: 2, numberAvailable: 2", "ready"},
		{"apps/v1", "ReplicaSet", "", seen, "0 of 1 pods are available"},
		{"batch/v1", "Job", "", "active: 1", "1 pods are active, 0 have succeeded and 0 have failed"},
		{"batch/v1", "Job", "suspend: true", "", "ready"},
		{"batch/v1", "Job", "", `conditions: [{type: Complete, status: "True"}]`, "ready"},
		{"batch/v1", "Job", "", `conditions: [{type: Failed, status: "True", reason: BackoffLimitExceeded}]`, "failed: Failed is True: BackoffLimitExceeded"},
		{"v1", "Pod", "", "phase: Pending", "Ready is not reported"},
		{"v1", "Pod", "", "phase: Succeeded", "ready"},
		{"v1", "Pod", "", "phase: Failed", "failed: its phase is Failed"},
		{"v1", "ConfigMap", "", "", "ready"},
		{"apiregistration.k8s.io/v1", "APIService", "", "", "Available is not reported"},
		{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "", `conditions: [{type: NamesAccepted, status: "False"}]`, "failed: NamesAccepted is False"},
		{"apps/v1", "Deployment", "paused: true", seen, "failed: it is paused, and will not roll out until it is resumed; 0 of 1 pods are updated"},
		{"apps/v1", "Deployment", "paused: true, replicas: 2", seen + "replicas: 1, updatedReplicas: 1", "1 of 2 pods are updated"},
		{"apps/v1", "StatefulSet", "minReadySeconds: 5", seen + "readyReplicas: 1, updatedReplicas: 1", "0 of 1 pods are available"},
		{"apps/v1", "StatefulSet", "", seen + "readyReplicas: 1, updatedReplicas: 1, currentRevision: a, updateRevision: b", "revision b is not the current one yet"},
		{"apps/v1", "ReplicaSet", "", seen + `conditions: [{type: ReplicaFailure, status: "True", message: quota}]`, "0 of 1 pods are available; ReplicaFailure is True: quota"},
		{"batch/v1", "Job", "", `conditions: [{type: FailureTarget, status: "True"}]`, "failed: FailureTarget is True"},
		{"v1", "PersistentVolumeClaim", "", "phase: Lost", "failed: it has lost its volume"},
		{"v1", "PersistentVolumeClaim", "", "phase: Pending", "it is not bound to a volume"},
		{"v1", "PersistentVolume", "", "phase: Released", "its phase is Released"},
		{"v1", "Service", "type: LoadBalancer", "", "not judged: it has no load balancer yet"},
		{"policy/v1", "PodDisruptionBudget", "", seen + `conditions: [{type: DisruptionAllowed, status: "False"}]`, "ready"},
		{"example.com/v1", "Job", "", "", "ready"},
		{"example.com/v1", "Site", "", `conditions: [{type: Ready, status: "True", observedGeneration: 1}]`, unobserved},
	} {
		text := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {generation: 2}, spec: {%s}, status: {%s}}", c.version, c.kind, c.spec, c.status)
		state := dynamic.ReadinessOf(manifests(t, "", text)[0].Object)
		if state.Failed {
			state.Detail = "failed: " + state.Detail
		}
		assert.Equal(t, c.want, state.Detail, text)
		assert.Equal(t, c.want == "ready" || state.NotJudged, state.Ready, text)
	}
}

func TestCustomKindsAreReadByConvention(t *testing.T) {
	// Conditions are written as Type=Status/Reason@generation.
	expand := func(status string) string {
		return regexp.MustCompile(`([\w./]+)=(\w*)(?:/(\w+))?(?:@(\d))?`).ReplaceAllString(status, `{type: "$1", status: "$2", reason: "$3", observedGeneration: 0$4}`)
	}
	for want, statuses := range map[string][]string{
		"ready": {
			"conditions: [Ready=True@2, Degraded=True, Synced=False, Stalled=True], phase: Pending",
			"conditions: [Ready=False, Ready=True]",
			"conditions: [Available=True, Progressing=True/NewReplicaSetAvailable], observedGeneration: c4555",
			"conditions: [Available=True, Progressing=False, Degraded=False, Upgradeable=False, UpdateAvailable=False]",
			"conditions: [AllReplicasReady=True, NoWarnings=False, BackupReady=False/NotConfigured]",
			"conditions: [Initialized=True@1, Synced=True@2]",
			"conditions: [ErrorOccurred=False, OrphanedResourceWarning=]",
			"conditions: [initializing=True, ready=True], state: ready",
			"conditions: [Accepted=True, Programmed=True], listeners: [{conditions: [Conflicted=False, ResolvedRefs=True]}]",
			"parents: [{conditions: [Accepted=False@1]}, {conditions: [Accepted=True@2]}]",
			"phase: Running", "phase: Cluster in healthy state", "status: HEALTHY", "health: {status: Healthy}", "ready: true",
			"phase: Ready, lastBackupStatus: Failed", "ClusterStatus: Running", "readyReplicas: 3",
			"healthy: true", "status: 'Ready: 3 of 3'", "updateStatus: operational", "desiredNumberScheduled: 2, numberReady: 2",
			"conditions: [Succeeded=True, RollbackCompleted=Unknown]",
			"ancestors: [{conditions: [Accepted=False@1]}, {conditions: [Accepted=True@2]}]",
			"ancestors: [{ancestorRef: {name: a}, conditions: [Accepted=False/TargetNotFound]}, {ancestorRef: {name: a}, conditions: [Accepted=True]}]",
		},
		"waiting": {
			"conditions: [Available=False]", "conditions: [Installed=True, Healthy=False]", "conditions: [Ready=Unknown, Available=True]",
			"conditions: [Reconciling=True]", "conditions: [Stalled=True@1]", "conditions: [Available=True, Degraded=True]",
			"conditions: [NotReady=True]", "conditions: [ComparisonError=]", "conditions: [example.com/InstallPlanPending=True]",
			"conditions: [Available=True, Progressing=True/ReplicaSetUpdated]",
			"conditions: [Available=True, Progressing=False/ProgressDeadlineExceeded]",
			"conditions: [ACK.ResourceSynced=False]", "conditions: [Synced=True@1]", "conditions: [Accepted=True@2, Programmed=True@1]",
			"conditions: [Accepted=False/InvalidParameters]", "conditions: [Accepted=True], listeners: [{conditions: [ResolvedRefs=False]}]",
			"parents: [{conditions: [Accepted=True]}, {conditions: [Accepted=False]}]", "ancestors: [{conditions: [Accepted=True@1]}]",
			"phase: Pending", "phase: Failed", "state: NOT_READY", "phase: InProgress", "phase: Ready, health: red",
			"applicationState: {state: SUBMISSION_FAILED}", "readyToUse: false", "error: {message: no space}", "readyReplicas: 2",
			`phase: Ready, observedGeneration: "1"`, "conditions: [Available=True], phase: Upgrading",
			"healthy: false", "errorDescription: no space", "failureReason: NoSpace", "state: stopping",
			"status: 'ERROR, the key that it names is not in the vault'", "updateStatus: expanding", "desiredNumberScheduled: 2",
			"conditions: [Succeeded=True, UploadCompleted=False]", "conditions: [Available=True, UploadCompleted=Unknown]",
			"ancestors: [{ancestorRef: {name: a}, conditions: [Accepted=False/TargetNotFound]}, {ancestorRef: {name: b}, conditions: [Accepted=True]}]",
			"ancestors: [{ancestorRef: {name: a}, conditions: [Accepted=False/Invalid]}, {ancestorRef: {name: a}, conditions: [Accepted=True]}]",
		},
		"failed":     {"conditions: [Ready=False, Stalled=True]", "phase: Failed, observedGeneration: 2"},
		"not judged": {"nodes: [a]", "phase: Gibbous", "conditions: [RemediationAllowed=True]", "status: no errors were found", "conditions: 3, phase: [1]"},
	} {
		for _, status := range statuses {
			text := "{apiVersion: example.com/v1, kind: Site, metadata: {generation: 2}, spec: {replicas: 3}, status: {" + expand(status) + "}}"
			text = strings.ReplaceAll(text, ", observedGeneration: 0}", "}")
			state := dynamic.ReadinessOf(manifests(t, "", text)[0].Object)
			assert.Equal(t, want, verdict(state), "%s: %s", status, state.Detail)
		}
	}
}

func TestAnObjectThatIsOffAsItsSpecAsksIsNotWaitedFor(t *testing.T) {
	const asleep = `conditions: [{type: Available, status: "False", reason: SiteInactive}]`
	for _, c := range []struct{ spec, status, want string }{
		{"state: Inactive", asleep, "ready"},
		{"state: Active", asleep, "waiting"},
		{"state: Stopped", asleep, "waiting"},
		{"state: Inactive", asleep + ", phase: Error", "waiting"},
		{"state: Inactive", strings.Replace(asleep, "SiteInactive", "InactiveAfterFailure", 1), "waiting"},
		{"crawler: {desiredState: stopped}", "crawlerState: Stopped, cacheState: Missing", "ready"},
		{"crawler: {desiredState: running}", "crawlerState: Stopped, cacheState: Missing", "waiting"},
		{"crawler: {desiredState: stopped}", "crawlerState: Stopping", "waiting"},
	} {
		text := fmt.Sprintf("{apiVersion: example.com/v1, kind: Site, spec: {%s}, status: {%s}}", c.spec, c.status)
		assert.Equal(t, c.want, verdict(dynamic.ReadinessOf(manifests(t, "", text)[0].Object)), text)
	}
}

func TestARouteWaitsForEachOfItsGateways(t *testing.T) {
	const route = `{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, spec: {parentRefs: [{name: a}, {name: b}]},
		status: {parents: [{parentRef: {name: a}, conditions: [{type: Accepted, status: "True"}]}]}}`
	assert.Equal(t, "parent b has not reported on it", dynamic.ReadinessOf(manifests(t, "", route)[0].Object).Detail)
}

func verdict(state dynamic.Readiness) string {
	switch {
	case state.Failed:
		return "failed"
	case state.NotJudged && state.Ready:
		return "not judged"
	case state.Ready:
		return "ready"
	}
	return "waiting"
}
