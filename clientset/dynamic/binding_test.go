package dynamic_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/clientset/dynamic"
)

func TestABoundVolumeIsNotPointedAtAnotherClaim(t *testing.T) {
	dyn, ns := withControllers(t)
	const volume = `
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: NS}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: example.com, volumeHandle: NS}
  claimRef: {namespace: NS, name: data}`
	require.NoError(t, waitReady(t, dyn, mustApply(t, dyn, ns, volume+claim, asTester)))
	pointedAt := func(claim string) string { return strings.Replace(volume, "namespace: NS, name: data", claim, 1) }
	forced := dynamic.ApplyOptions{FieldManager: "tester", Force: true}
	for _, other := range []string{"namespace: NS, name: renamed", "namespace: staging, name: data", "namespace: NS, name: renamed, uid: x"} {
		results, err := dyn.Apply(t.Context(), manifests(t, ns, pointedAt(other)), forced)
		require.ErrorContains(t, err, "is bound to the claim "+ns+"/data", "%v", results[0].Live)
	}
	require.Equal(t, "unchanged", outcomes(mustApply(t, dyn, ns, volume, forced)))
	require.Equal(t, "changed", outcomes(mustApply(t, dyn, ns, pointedAt(`namespace: NS, name: renamed, uid: ""`), forced)), "with no UID it is free")
}
