package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const quantities = `{type: object, additionalProperties: {x-kubernetes-int-or-string: true, pattern: "^[0-9]+([KMGTPE]i)?$"}}`

var (
	toleration  = fields("key", "operator", "value", "effect", "tolerationSeconds: {type: integer, format: int64}")
	keySelector = fields("!key", "name", "optional: {type: boolean}")
	resources   = fields("limits: "+quantities, "requests: "+quantities)
)

// The module hack/kubebuilder tries the large types, on what controller-gen makes of them.
func TestOnlyTheTypesOfKubernetesAreRecognized(t *testing.T) {
	const own, timestamp, intOrString = "", "{type: string, format: date-time}", "{x-kubernetes-int-or-string: true}"
	// As generators for Java write it: no required fields, and no formats.
	spread := func(maxSkew string) string {
		return listOf(fields("maxSkew: "+maxSkew, "topologyKey", "whenUnsatisfiable", "minDomains: {type: integer}", "nodeAffinityPolicy",
			"nodeTaintsPolicy", "matchLabelKeys: "+listOf("{type: string}")))
	}
	mount := func(readOnly string) string {
		return listOf(fields("!name", "!mountPath", "readOnly: "+readOnly, "subPath", "subPathExpr", "mountPropagation"))
	}
	withEffect := func(effect string) string { return listOf(fields("key", "operator", "value", "effect: "+effect)) }
	port := func(protocol string) string {
		return listOf(fields("!containerPort: {type: integer}", "hostPort: {type: integer}", "hostIP", "name", "protocol: "+protocol))
	}
	env := func(value string) string {
		return listOf(fields("!name", value, "valueFrom: "+fields("secretKeyRef: "+keySelector, "configMapKeyRef: "+keySelector)))
	}
	capabilities := func(drop string) string {
		return fields("add: "+listOf("{type: string}"), "drop: {type: array, items: {type: string}, default: "+drop+"}")
	}
	// A claim's spec is large enough to match whatever it requires.
	claim := func(resources, class string) string {
		return fields("accessModes: "+listOf("{type: string}"), "storageClassName", "volumeMode", "volumeAttributesClassName", class, "resources: "+resources)
	}
	for name, c := range map[string]struct{ key, schema, want string }{
		"a whole type under any key": {"allowed", listOf(toleration), "corev1.Toleration"},
		"an older release":           {"tolerations", listOf(fields("key", "operator", "value", "effect")), "corev1.Toleration"},
		"resources before claims":    {"compute", resources, "corev1.ResourceRequirements"},
		"a loose schema":             {"spread", spread("{type: integer}"), "corev1.TopologySpreadConstraint"},
		"a small type by its key":    {"imagePullSecrets", listOf(fields("name")), "corev1.LocalObjectReference"},
		"a twin by its key":          {"tokenSecret", keySelector, "corev1.SecretKeySelector"},
		"the other twin":             {"rulesConfigMap", keySelector, "corev1.ConfigMapKeySelector"},
		"a small type by its description": {
			"owner", fields("name: {type: string, description: 'Name of the referent. More info: elsewhere.'}"), "corev1.LocalObjectReference",
		},
		"another group": {"rules", listOf(fields("!verbs: "+listOf("{type: string}"), "apiGroups: "+listOf("{type: string}"),
			"resources: "+listOf("{type: string}"), "resourceNames: "+listOf("{type: string}"), "nonResourceURLs: "+listOf("{type: string}"))), "rbacv1.PolicyRule"},
		"a large type that a larger one holds": {"webhooks", listOf(fields("!name", "!clientConfig: "+fields("url"), "!sideEffects",
			"!admissionReviewVersions: "+listOf("{type: string}"), "failurePolicy", "matchPolicy", "timeoutSeconds: {type: integer}",
			"namespaceSelector: "+fields(), "objectSelector: "+fields(), "rules: "+listOf(fields("scope")),
			"matchConditions: "+listOf(fields("!name", "!expression")))), "admissionregistrationv1.ValidatingWebhook"},

		"a harmless default":                  {"mounts", mount("{type: boolean, default: false}"), "corev1.VolumeMount"},
		"Kubernetes' own default":             {"ports", port("{type: string, default: TCP}"), "corev1.ContainerPort"},
		"a small type of another group":       {"strategy", fields("type", "rollingUpdate: "+fields("maxSurge: "+intOrString, "maxUnavailable: "+intOrString)), "appsv1.DeploymentStrategy"},
		"an empty default":                    {"capabilities", capabilities("[]"), "corev1.Capabilities"},
		"an optional value":                   {"env", env("value"), "corev1.EnvVar"},
		"a required name that is never empty": {"claim", claim(resources, "!volumeName: {type: string, minLength: 1}"), "corev1.PersistentVolumeClaimSpec"},
		"aliases that require nothing":        {"hostAliases", listOf(fields("ip", "hostnames: "+listOf("{type: string}"))), "corev1.HostAlias"},

		"an empty text that is lost":          {"tolerations", withEffect("{type: string, default: NoSchedule}"), own},
		"another default":                     {"ports", port("{type: string, default: UDP}"), own},
		"an empty list that is lost":          {"capabilities", capabilities("[ALL]"), own},
		"a required value":                    {"env", env("!value"), own},
		"a required name that may be empty":   {"claim", claim(resources, "!volumeName"), own},
		"a default that a zero displaces":     {"spread", spread("{type: integer, default: 1}"), own},
		"a default that {} displaces":         {"claim", claim("{default: {requests: {storage: 1Gi}}, "+resources[1:], "volumeName"), own},
		"a required struct that may be empty": {"claim", strings.Replace(claim(resources, "!volumeName: {type: string, minLength: 1}"), "required: [", "required: [resources, ", 1), own},
		"a {} that is refused":                {"claim", claim("{minProperties: 1, "+resources[1:], "volumeName"), own},
		"a repository":                        {"git", fields("!repository", "revision", "directory"), own},
		"a service":                           {"service", fields("!name", "!namespace", "path", "port: {type: integer}"), own},
		"a field more":                        {"tolerations", listOf(strings.Replace(toleration, "properties: {", "properties: {zone: {type: string}, ", 1)), own},
		"a field of other type":               {"tolerations", listOf(strings.Replace(toleration, "integer, format: int64", "string", 1)), own},
		"unknown fields":                      {"tolerations", listOf("{x-kubernetes-preserve-unknown-fields: true, " + toleration[1:]), own},
		"a wider number":                      {"spread", spread("{type: integer, format: int64}"), own},
		"a zero that is refused":              {"spread", spread("{type: integer, minimum: 1}"), own},
		"a false that is lost":                {"mounts", mount("{type: boolean, default: true}"), own},
		"text for quantities":                 {"resources", fields("limits: {additionalProperties: {type: string}}", "requests: "+quantities), own},
		"a name alone":                        {"owner", fields("name"), own},
		"a required name":                     {"secretRef", fields("!name"), own},
		"a name and a value":                  {"headers", listOf(fields("!name", "!value")), own},
		"half an env":                         {"env", listOf(fields("!name", "value")), own},
		"options":                             {"options", listOf(pair), own},
		"either twin":                         {"scrapeConfig", "{x-kubernetes-map-type: atomic, " + keySelector[1:], own},
		"a reference":                         {"target", fields("apiVersion", "kind", "name", "namespace"), own},
		"a probe's timings": {"livenessProbe", fields("initialDelaySeconds: {type: integer}", "timeoutSeconds: {type: integer}",
			"periodSeconds: {type: integer}", "successThreshold: {type: integer}", "failureThreshold: {type: integer}"), own},
		"a condition like a deployment's": {"conditions", listOf(fields("!type", "!status", "reason", "message",
			"lastUpdateTime: "+timestamp, "lastTransitionTime: "+timestamp)), own},
		"a condition that requires less": {"conditions", listOf(fields("!type", "!status", "!reason", "message",
			"observedGeneration: {type: integer}", "!lastTransitionTime: "+timestamp)), own},
		"a pod without containers": {"template", fields("metadata: {type: object}", "spec: "+fields("tolerations: "+listOf(toleration))), own},
	} {
		t.Run(name, func(t *testing.T) {
			out := t.TempDir()
			mustRun(t, crd("A", c.key+": "+c.schema), "-out", out, "-")
			got := typeNames(t, out)["A.spec."+c.key]
			if c.want == own {
				require.Regexp(t, `^[A-Z]\w+$`, got)
			} else {
				require.Equal(t, c.want, got)
			}
		})
	}
}

func TestACRDThatPrunesNothingStillEmbedsTypesOfKubernetes(t *testing.T) {
	open := "{x-kubernetes-preserve-unknown-fields: true, " + toleration[1:]
	input := strings.Replace(crd("A", "tolerations: "+listOf(toleration)+", allowed: "+open), "scope:", "preserveUnknownFields: true, scope:", 1)
	requireTypes(t, t.TempDir(), input, map[string]string{"A.spec.tolerations": "corev1.Toleration", "A.spec.allowed": "Allowed"})
}

func TestThePlaceOfAShapeDecidesBetweenTypes(t *testing.T) {
	claim := fields("resources: "+resources, "accessModes: "+listOf("{type: string}"), "storageClassName", "encrypted: {type: boolean}")
	requireTypes(t, t.TempDir(), crd("A", "claim: "+claim+", resources: "+resources), map[string]string{
		"A.spec.claim": "Claim", "A.spec.claim.resources": "corev1.VolumeResourceRequirements", "A.spec.resources": "corev1.ResourceRequirements",
	})
}

func TestAReferenceToKubernetesCompilesWhateverItsRelease(t *testing.T) {
	t.Parallel()
	const document = `
definitions:
  A:
    properties:
      apiVersion: {const: a.example.com/v1}
      kind: {type: string}
      metadata: {type: object}
      same: {$ref: "#/definitions/io.k8s.api.core.v1.Sysctl"}
      undefined: {$ref: "#/definitions/io.k8s.api.batch.v1.JobSpec"}
      grown: {$ref: "#/definitions/io.k8s.api.core.v1.Toleration"}
      unknown: {$ref: "#/definitions/io.k8s.api.core.v1.Wormhole"}
      unknownText: {$ref: "#/definitions/io.k8s.api.core.v1.WormholeMode"}
      unknownAndUndefined: {$ref: "#/definitions/io.k8s.api.core.v1.Initializers"}
  io.k8s.api.core.v1.Sysctl: {properties: {name: {type: string}, value: {type: string}}}
  io.k8s.api.core.v1.Toleration: {properties: {key: {type: string}, mood: {type: string}}}
  io.k8s.api.core.v1.Wormhole: {properties: {exit: {type: string}}}
  io.k8s.api.core.v1.WormholeMode: {type: string}
`
	dir := newModule(t)
	requireTypes(t, dir, document, map[string]string{
		"A.same": "corev1.Sysctl", "A.undefined": "batchv1.JobSpec", "A.grown": "Toleration",
		"A.unknown": "Wormhole", "A.unknownText": "string", "A.unknownAndUndefined": "runtime.RawExtension",
	}, "-scope", "Cluster")
	goCommand(t, dir, "", "build", "./...")
}

func TestThePartsOfPublicCRDsCanBeAssignedToAPod(t *testing.T) {
	t.Parallel()
	crds := os.Getenv("SKIFF_TEST_CRDS")
	inputs := []string{filepath.Join(crds, "prometheus-prometheuses.yaml"), filepath.Join(crds, "cert-manager-issuers.yaml")}
	if _, err := os.Stat(inputs[0]); crds == "" || err != nil {
		t.Skip("SKIFF_TEST_CRDS has no CRDs of prometheus-operator and cert-manager")
	}
	dir := newModule(t)
	mustRun(t, "", append(inputs, "-out", dir)...)
	writeFile(t, filepath.Join(dir, "pod.go"), readFile(t, "testdata/assign/pod.go"))
	goCommand(t, dir, "", "build", "./...")
}
