package dynamic_test

import (
	"fmt"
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
		{"example.com/v1", "Job", "", "", "ready"},
		{"example.com/v1", "Site", "", `conditions: [{type: Ready, status: "True", observedGeneration: 1}]`, unobserved},
	} {
		text := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {generation: 2}, spec: {%s}, status: {%s}}", c.version, c.kind, c.spec, c.status)
		state := dynamic.ReadinessOf(manifests(t, "", text)[0].Object)
		if state.Failed {
			state.Detail = "failed: " + state.Detail
		}
		assert.Equal(t, c.want, state.Detail, text)
		assert.Equal(t, c.want == "ready", state.Ready, text)
	}
}
