package prune

import (
	"bytes"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/internal/codec"
)

// ResolveAliases rewrites the fields of a built-in kind that the server copies
// into others. Nobody would own those copies, so they would outlive the fields
// when a later apply leaves them out.
func ResolveAliases(body []byte, kind schema.GroupKind) []byte {
	switch kind.String() {
	case "Secret":
		return rewrite(body, `"stringData"`, foldStringData)
	case "Pod":
		return rewrite(rewrite(body, `"podIP`, pairPodIPs, "status"), accountMark, pairAccounts, "spec")
	case "PodTemplate":
		return rewrite(body, accountMark, pairAccounts, "template", "spec")
	case "ReplicationController", "DaemonSet.apps", "Deployment.apps", "ReplicaSet.apps", "StatefulSet.apps", "Job.batch":
		return rewrite(body, accountMark, pairAccounts, "spec", "template", "spec")
	case "CronJob.batch":
		return rewrite(body, accountMark, pairAccounts, "spec", "jobTemplate", "spec", "template", "spec")
	}
	return body
}

// rewrite lets edit change the object at a path, if that has mark in it.
func rewrite(v codec.Raw, mark string, edit func(map[string]codec.Raw), path ...string) codec.Raw {
	if v.Kind() != '{' || !bytes.Contains(v, []byte(mark)) {
		return v
	}
	members := codec.Members(v)
	if len(path) == 0 {
		edit(members)
	} else {
		members[path[0]] = rewrite(members[path[0]], mark, edit, path[1:]...)
	}
	return codec.JoinMembers(members)
}

func foldStringData(secret map[string]codec.Raw) {
	var (
		texts map[string]string
		data  = map[string]codec.Raw{}
	)
	if codec.UnmarshalJSON(secret["stringData"], &texts) != nil {
		return // the server says what is wrong
	}
	switch secret["data"].Kind() {
	case '{':
		data = codec.Members(secret["data"])
	case '[', '"', '0', 't', 'f':
		return
	}
	for key, text := range texts {
		data[key], _ = codec.MarshalJSON(append([]byte{}, text...))
	}
	delete(secret, "stringData")
	if len(data) > 0 {
		secret["data"] = codec.JoinMembers(data)
	}
}

const accountMark = `"serviceAccount`

// pairAccounts sets both names of a pod's service account. The newer one wins.
func pairAccounts(spec map[string]codec.Raw) {
	for _, name := range []codec.Raw{spec["serviceAccountName"], spec["serviceAccount"]} {
		if name.Kind() == '"' && string(name) != `""` {
			spec["serviceAccountName"], spec["serviceAccount"] = name, name
			return
		}
	}
}

// pairPodIPs sets podIP and podIPs from each other. A stale podIP would win over the list.
func pairPodIPs(status map[string]codec.Raw) {
	switch ips := codec.Items(status["podIPs"]); {
	case status["podIP"] == nil && len(ips) > 0:
		status["podIP"] = codec.Members(ips[0])["ip"]
	case status["podIPs"] == nil && len(status["podIP"]) > len(`""`) && status["podIP"].Kind() == '"':
		status["podIPs"] = codec.JoinItems([]codec.Raw{codec.JoinMembers(map[string]codec.Raw{"ip": status["podIP"]})})
	}
}
