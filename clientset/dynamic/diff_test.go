package dynamic_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
)

var dryAsTester = dynamic.ApplyOptions{FieldManager: "tester", DryRun: true}

func changedLines(diff string) []string {
	return regexp.MustCompile(`(?m)^[-+] .*$`).FindAllString(diff, -1)
}

func TestADryRunShowsTheLinesThatKubectlDiffDoes(t *testing.T) {
	dyn, ns := dynamic.New(clustertest.Client(t)), clustertest.Namespace(t)
	const secret = "\n---\n{apiVersion: v1, kind: Secret, metadata: {name: keys, namespace: NS}, data: {same: c2FtZQ==, turned: b2xk, gone: Z29uZQ==}}"
	k := kubectlFor(t, clustertest.Cluster(t), ns)
	mustApply(t, dyn, ns, deployment+settings+secret, asTester)

	next := strings.NewReplacer("image: web", "image: next", "b2xk, gone", "bmV3, added").Replace(deployment + settings + secret)
	var diff string
	for _, r := range mustApply(t, dyn, ns, next, dryAsTester) {
		require.NotNil(t, r.Before)
		require.Equal(t, r.Outcome == dynamic.Unchanged, r.Diff() == "")
		diff += r.Diff()
	}
	theirs, _ := k.try(next, "diff --server-side --field-manager tester -f -") // it fails when there is a difference
	require.ElementsMatch(t, changedLines(theirs), changedLines(diff), theirs)
	require.Contains(t, diff, "+  turned: '*** (after)'")
}

func TestADiffNeverShowsASecretsValues(t *testing.T) {
	dyn, ns := dynamic.New(clustertest.Client(t)), unusedName()
	const secret = `
---
apiVersion: v1
kind: Secret
metadata:
  name: keys
  namespace: NS
  annotations: {example.com/copy: '{"stringData": {"key": "hunter"}}', example.com/last-applied: aHVudGVy}
stringData: {key: hunter}`
	results := mustApply(t, dyn, ns, secret+namespace, dryAsTester)[:1]
	require.True(t, results[0].Unchecked)
	results = append(results, mustApply(t, dyn, ns, secret+namespace, asTester)[0], mustApply(t, dyn, ns, strings.ReplaceAll(secret, "hunter", "hunter2"), asTester)[0])
	deleted, err := dyn.Delete(t.Context(), manifests(t, ns, secret), dynamic.DeleteOptions{})
	require.NoError(t, err)

	require.Equal(t, "created created changed deleted", outcomes(append(results, deleted...)))
	for _, r := range append(results, deleted...) {
		require.Contains(t, r.Diff(), "key: '***")
		require.NotRegexp(t, "hunter|aHVudGVy", r.Diff())
	}
	require.Equal(t, map[string]any{"key": "aHVudGVy"}, results[1].Live.Object["data"], "the result itself is not masked")
}

func TestADryRunSaysWhatAChangingCRDKeepsItFromChecking(t *testing.T) {
	dyn, ns := dynamic.New(clustertest.Client(t)), clustertest.Namespace(t)
	mustApply(t, dyn, ns, gadget+gadgetCRD, asTester)
	_, version, _ := strings.Cut(gadgetCRD, "versions:")
	second := strings.NewReplacer("v1", "v2", "storage: true", "storage: false").Replace(version)
	for want, text := range map[string]string{
		"+  hue: 2":                              strings.NewReplacer("size: 1", "size: 1, hue: 2", "{size: {", "{hue: {type: integer}, size: {").Replace(gadget + gadgetCRD),
		"+apiVersion: " + ns + ".example.com/v2": strings.Replace(gadget, "/v1", "/v2", 1) + gadgetCRD + second,
	} {
		results := mustApply(t, dyn, ns, text, dryAsTester)
		require.Equal(t, "changed changed", outcomes(results))
		require.True(t, results[0].Unchecked)
		require.Contains(t, results[0].String(), "not checked: its CRD changes too")
		require.Contains(t, results[0].Diff(), want)
	}

	labelled := strings.Replace(gadgetCRD, "metadata: {", "metadata: {labels: {a: b}, ", 1)
	_, err := dyn.Apply(t.Context(), manifests(t, ns, strings.Replace(gadget, "size", "hue", 1)+labelled), dryAsTester)
	require.ErrorContains(t, err, "hue", "the schema stays, so the check counts")
}
