package dynamic_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestWhatTiesAnObjectToItsClusterIsNotWritten(t *testing.T) {
	const mount = "{name: kube-api-access-x7k2p, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}"
	for _, c := range []struct{ version, kind, metadata, body, want string }{
		{"v1", "PersistentVolume", "annotations: {pv.kubernetes.io/bound-by-controller: x}, finalizers: [kubernetes.io/pv-protection, external-attacher/disks]",
			"spec: {claimRef: {name: data, uid: x, resourceVersion: x}}", "spec: {claimRef: {name: data}}"},
		{"v1", "PersistentVolumeClaim", "annotations: {pv.kubernetes.io/bind-completed: x, volume.kubernetes.io/selected-node: x}",
			"spec: {volumeName: disk}", `spec: {volumeName: disk, storageClassName: ""}`},
		{"v1", "Pod", "labels: {batch.kubernetes.io/controller-uid: x}, finalizers: [batch.kubernetes.io/job-tracking]",
			"spec: {nodeName: x, priority: 0, ephemeralContainers: [{}], containers: [{name: a, volumeMounts: [" + mount + "]}], volumes: [{name: kube-api-access-x7k2p}, {name: own}]}",
			"spec: {containers: [{name: a}], volumes: [{name: own}]}"},
		{"v1", "Secret", "annotations: {kubernetes.io/service-account.uid: x}",
			"type: kubernetes.io/service-account-token, data: {token: x, ca.crt: x, own: a}", "type: kubernetes.io/service-account-token, data: {own: a}"},
		{"v1", "Secret", "", "type: Opaque, data: {token: a}", "type: Opaque, data: {token: a}"},
		{"v1", "ServiceAccount", "", "secrets: [{name: it-token-x7k2p}, {name: it-token-admin}]", "secrets: [{name: it-token-admin}]"},
		{"v1", "Endpoints", "", "subsets: [{addresses: [{ip: x, targetRef: {kind: Pod}}]}, {addresses: [{ip: a}]}]", "subsets: [{addresses: [{ip: a}]}]"},
		{"discovery.k8s.io/v1", "EndpointSlice", "", "endpoints: [{targetRef: {kind: Pod}}]", ""},
		{"v1", "Node", "", "spec: {podCIDR: x, providerID: x, taints: [{key: node.kubernetes.io/not-ready}, {key: own}]}", "spec: {taints: [{key: own}]}"},
		{"apps/v1", "DaemonSet", "annotations: {deprecated.daemonset.template.generation: x}", "", ""},
		{"rbac.authorization.k8s.io/v1", "ClusterRole", "", "aggregationRule: {}, rules: [{}]", "aggregationRule: {}"},
		{"coordination.k8s.io/v1", "Lease", "", "spec: {holderIdentity: x, leaseDurationSeconds: 15}", "spec: {leaseDurationSeconds: 15}"},
		{"certificates.k8s.io/v1", "CertificateSigningRequest", "", "spec: {username: x, uid: x, request: a}", "spec: {request: a}"},
		{"example.com/v1", "Pod", "", "spec: {nodeName: a}", "spec: {nodeName: a}"},
	} {
		const object = "{apiVersion: %s, kind: %s, metadata: {name: it, %s}, %s}"
		var out strings.Builder
		require.NoError(t, dynamic.WriteYAML(&out, manifests(t, "", fmt.Sprintf(object, c.version, c.kind, "uid: x, "+c.metadata, c.body))[0].Object))
		assert.Equal(t, manifests(t, "", fmt.Sprintf(object, c.version, c.kind, "", c.want))[0].Object, manifests(t, "", out.String())[0].Object)
	}
}

func TestAServiceKeepsOnlyTheNodePortsThatWereChosen(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		dyn, ns := dynamic.New(clustertest.ClientFor(t, cfg)), clustertest.NamespaceOn(t, cfg)
		// The chosen port comes first, or an old server could have given its number to the other.
		const service = `{apiVersion: v1, kind: Service, metadata: {name: web, namespace: NS},
			spec: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{name: a, port: 80, nodePort: 30081}, {name: b, port: 81}]}}`
		var out strings.Builder
		require.NoError(t, dynamic.WriteYAML(&out, mustApply(t, dyn, ns, service, asTester)[0].Live))
		require.Equal(t, 1, strings.Count(strings.ToLower(out.String()), "nodeport:"), out.String())
		require.Contains(t, out.String(), "nodePort: 30081")
		require.NotRegexp(t, "clusterIP|ipFamilies", out.String())

		_, err := dyn.Delete(t.Context(), manifests(t, ns, service), dynamic.DeleteOptions{}) // frees the port
		require.NoError(t, err)
	})
}
