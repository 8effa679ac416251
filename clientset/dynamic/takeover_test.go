package dynamic_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
)

const (
	fullBundle = `
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, labels: {old: x}, finalizers: [example.com/a, example.com/b]}
data: {mode: fast, old: x}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: web, env: [{name: A, value: a}, {name: OLD, value: x}], ports: [{containerPort: 80}, {containerPort: 81}]}
      - {name: sidecar, image: sidecar}
---
{apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {kept: a, old: x}}
`
	slimBundle = `
apiVersion: v1
kind: Secret
metadata: {name: keys}
stringData: {kept: a}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: web, env: [{name: A, value: a}], ports: [{containerPort: 80}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, finalizers: [example.com/b]}
data:
  mode: fast
  merged: own
  <<: {merged: theirs, 1.10: "010"}
  script: |
    the file ends here`
)

func TestAnyHistoryEndsAsItDoesWithKubectl(t *testing.T) {
	const edit = `patch configmap settings --patch {"data":{"edited":"x","old":"y"}}`
	changed := strings.Replace(slimBundle, "mode: fast", "mode: slow", 1)
	for _, c := range []struct {
		history, manager, text string
		force                  bool
	}{
		{"create", "tester", slimBundle, false},
		{"create --save-config", "tester", slimBundle, false},
		{"apply", "tester", slimBundle, false},
		{"apply", "tester", changed, false},
		{"apply", "kubectl", changed, false},
		{"apply;" + edit, "tester", changed, true},
		{"apply --server-side --field-manager tester;" + edit, "tester", slimBundle, false},
		{"apply --server-side;apply", "tester", slimBundle, false},
	} {
		t.Run(c.history+" then "+c.manager, func(t *testing.T) {
			cluster, dyn := clustertest.Cluster(t), dynamic.New(clustertest.Client(t))
			ours, theirs := kubectlFor(t, cluster, clustertest.Namespace(t)), kubectlFor(t, cluster, clustertest.Namespace(t))
			first := fullBundle
			if strings.Contains(c.history, "--server-side") { // there kubectl loses track of the keys of stringData
				first = first[:strings.LastIndex(first, "---")]
			}
			for step := range strings.SplitSeq(c.history, ";") {
				if step != edit {
					step += " --validate=false -f -"
				}
				ours.run(first, step)
				theirs.run(first, step)
			}
			command := "apply --server-side --validate=false -f - --field-manager " + c.manager
			if c.force {
				command += " --force-conflicts"
			}
			out, theirErr := theirs.try(c.text, command)

			opts := dynamic.ApplyOptions{FieldManager: c.manager, Force: c.force, Namespace: ours.namespace, DryRun: true}
			predicted, dryErr := dyn.Apply(t.Context(), manifests(t, "", c.text), opts)
			opts.DryRun = false
			results, err := dyn.Apply(t.Context(), manifests(t, "", c.text), opts)
			if theirErr != nil {
				require.Contains(t, out, "conflict")
				require.ErrorContains(t, dryErr, "conflict")
				require.ErrorContains(t, err, "conflict")
				return
			}
			require.NoError(t, dryErr)
			require.NoError(t, err)
			require.Equal(t, stored(t, dyn, theirs.namespace, "cm", "deploy", "secrets"), stored(t, dyn, ours.namespace, "cm", "deploy", "secrets"))
			for i, r := range results {
				require.Equal(t, r.Outcome, predicted[i].Outcome)
				require.Equal(t, essence(r.Live), essence(predicted[i].Live))
			}
			require.Equal(t, "unchanged unchanged unchanged", outcomes(mustApply(t, dyn, "", c.text, opts)))
		})
	}
}

func TestAnEditedExportOfKubectlCanBeApplied(t *testing.T) {
	dyn, ns := dynamic.New(clustertest.Client(t)), clustertest.Namespace(t)
	mustApply(t, dyn, ns, settings, asTester)
	export, err := kubectlFor(t, clustertest.Cluster(t), ns).try("", "get configmap settings -o yaml")
	require.NoError(t, err)
	require.Equal(t, "changed", outcomes(mustApply(t, dyn, ns, strings.Replace(export, "fast", "slow", 1), asTester)))
}

func TestAnEditedExportTakesOverFromPlainApply(t *testing.T) {
	dyn, ns := dynamic.New(clustertest.Client(t)), clustertest.Namespace(t)
	k := kubectlFor(t, clustertest.Cluster(t), ns)
	k.run(strings.Replace(settings, "mode: fast", "mode: fast, old: x", 1), "apply --validate=false -f -")
	export, err := k.try("", "get configmap settings -o yaml")
	require.NoError(t, err)
	require.Contains(t, export, "resourceVersion")
	results := mustApply(t, dyn, ns, strings.Replace(export, "  old: x\n", "", 1), asTester)
	require.Equal(t, map[string]any{"mode": "fast"}, results[0].Live.Object["data"])
}
