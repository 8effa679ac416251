package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

var pair = fields("name", "value")

func TestATypeIsSharedOnlyUnderANameThatFitsEachField(t *testing.T) {
	task := described("PipelineTask is one step.", fields("name: {type: string, description: Its name.}"))
	secret := fields("!name", "key")
	for name, c := range map[string]struct {
		input string
		want  map[string]string
	}{
		"one shape, two meanings": {
			crd("A", "headers: "+listOf(pair)+", env: "+listOf(pair)),
			map[string]string{"A.spec.headers": "Header", "A.spec.env": "Env"},
		},
		"names that end alike": {
			crd("A", "tokenSecretRef: "+secret+", keySecretRef: "+secret+", issuerRef: "+secret),
			map[string]string{"A.spec.tokenSecretRef": "SecretRef", "A.spec.keySecretRef": "SecretRef", "A.spec.issuerRef": "IssuerRef"},
		},
		"the authors' name in a description": {
			crd("A", "tasks: "+listOf(task)+", finally: "+listOf(task)+", first: "+fields("name: {type: string, description: Its name.}")),
			map[string]string{"A.spec.tasks": "PipelineTask", "A.spec.finally": "PipelineTask", "A.spec.first": "PipelineTask"},
		},
		"a description that is only the name": {
			crd("A", "tasks: "+listOf(described("PipelineTask", pair))+", finally: "+listOf(described("PipelineTask\nDeprecated: unused", pair))),
			map[string]string{"A.spec.tasks": "PipelineTask", "A.spec.finally": "PipelineTask"},
		},
		"a shared type beside one that has the kind's name": {
			crd("Kafka", "kafka: "+fields("template: "+pair)+", exporter: "+fields("port", "template: "+task)+", zookeeper: "+fields("template: "+task)),
			map[string]string{"Kafka.spec.kafka.template": "KafkaTemplate", "Kafka.spec.zookeeper.template": "CommonTemplate"},
		},
		"one name, other descriptions": {
			crd("A", "client: "+fields("tls: "+fields("file: {type: string, description: A key.}"))+
				", server: "+fields("tls: "+fields("file: {type: string, description: A bundle.}"))),
			map[string]string{"A.spec.client.tls": "ClientTLS", "A.spec.server.tls": "ServerTLS"},
		},
		"a vague name": {
			crd("A", "cache: "+fields("config: "+pair, "size")+", queue: "+fields("config: "+pair)),
			map[string]string{"A.spec.cache.config": "CacheConfig", "A.spec.queue.config": "QueueConfig"},
		},
		"lists with one vague name": {
			crd("A", "task: "+fields("params: "+listOf(pair), "name")+", matrix: "+fields("params: "+listOf(pair))),
			map[string]string{"A.spec.task.params": "AParam", "A.spec.matrix.params": "AParam"},
		},
		"a key that says it is a list": {
			crd("A", "snapshotInfoList: "+listOf(pair)+", accessLists: "+listOf(secret)+", denyList: "+task),
			map[string]string{"A.spec.snapshotInfoList": "SnapshotInfo", "A.spec.accessLists": "AccessList", "A.spec.denyList": "DenyList"},
		},
		"kinds": {
			crd("Issuer", "url: {type: string}") + crd("ClusterIssuer", "url: {type: string}") + crd("Feed", "url: {type: string}"),
			map[string]string{"Issuer.spec": "IssuerSpec", "ClusterIssuer.spec": "IssuerSpec", "Feed.spec": "FeedSpec"},
		},
		"no word twice in a row": {
			crd("Kafka", "kafka: "+fields("rack: "+pair)+", affinity: "+fields("affinity: "+fields("zone"), "mode")),
			map[string]string{"Kafka.spec.kafka": "KafkaConfig", "Kafka.spec.affinity": "KafkaAffinity", "Kafka.spec.affinity.affinity": "Affinity"},
		},
	} {
		t.Run(name, func(t *testing.T) { requireTypes(t, t.TempDir(), c.input, c.want) })
	}
}

func TestAPinNamesTheTypeOfAField(t *testing.T) {
	out := t.TempDir()
	input := crd("A", "tasks: "+listOf(pair)+", finally: "+listOf(pair)+", tolerations: "+listOf(toleration)+", password: "+keySelector+", a.b: "+fields("c"))
	want := map[string]string{
		"A.spec.tasks": "Step", "A.spec.finally": "Step", "A.spec.tolerations": "Taint", "A.spec.password": "corev1.SecretKeySelector", "A.spec.a.b": "Dotted",
	}
	var flags []string
	for path, name := range want {
		flags = append(flags, "-name", path+"="+name)
	}
	requireTypes(t, out, input, want, flags...)
	requireTypes(t, out, input, want)
	requireTypes(t, out, input, map[string]string{"A.spec.tasks": "Step", "A.spec.finally": "Last"}, "-name", "A.spec.finally=Last")

	before := readTree(t, out)
	for pin, want := range map[string]string{
		"A.spec.nothing=B":          "no field with this path",
		"A.spec.tasks.name=B":       "no field with this path",
		"A.spec.tasks=lower":        "neither an exported Go name",
		"Step=B":                    "write a kind, the path of a field and a name",
		"A.spec.tasks=corev1.Probe": "cannot hold all that the schema allows",
		"A.spec.tasks=Taint":        "A.spec.tolerations has that name too",
		"A.spec.tasks=AList":        "declares that name already",
		"A.spec.tasks=AClient":      "declares that name already",
	} {
		status, printed := skiffgen(input, "-out", out, "-name", pin, "-")
		require.NotZero(t, status, pin)
		require.Contains(t, printed, want)
	}
	require.Equal(t, before, readTree(t, out))
}

func TestAPinInsideASharedTypeRenamesOnlyThatField(t *testing.T) {
	out, tls := t.TempDir(), fields("keySecret: "+pair, "caSecret: "+pair)
	input := crd("A", "clientTLS: "+tls+", serverTLS: "+tls)
	requireTypes(t, out, input, map[string]string{"A.spec.clientTLS": "TLS", "A.spec.clientTLS.caSecret": "TLSSecret"})
	requireTypes(t, out, input, map[string]string{
		"A.spec.serverTLS": "TLS", "A.spec.clientTLS": "TLS", "A.spec.clientTLS.caSecret": "Bundle", "A.spec.serverTLS.keySecret": "TLSSecret",
	}, "-name", "A.spec.serverTLS.caSecret=Bundle")
	requireCode(t, readFile(t, filepath.Join(out, "a/v1/types_gen.go")), "CASecret *Bundle")
}
