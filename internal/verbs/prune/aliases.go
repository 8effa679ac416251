package prune

import (
	"bytes"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/internal/codec"
)

// ResolveAliases rewrites the fields of a built-in kind that the server copies
// into others. Nobody would own those copies, so they would outlive the fields
// when a later apply leaves them out. It may change body in place.
func ResolveAliases(body []byte, kind schema.GroupKind) []byte {
	switch kind.String() {
	case "Secret":
		return foldStringData(body)
	case "Pod": // its service account cannot change
		return pairPodIPs(body)
	case "PodTemplate":
		return pairAccounts(body, "template", "spec")
	case "ReplicationController", "DaemonSet.apps", "Deployment.apps", "ReplicaSet.apps", "StatefulSet.apps":
		return pairAccounts(body, "spec", "template", "spec")
	case "Job.batch":
		return pairAccounts(dropGeneratedSelector(body), "spec", "template", "spec")
	case "CronJob.batch":
		return pairAccounts(body, "spec", "jobTemplate", "spec", "template", "spec")
	}
	return body
}

// locate returns the object at a path and its offset, if it may have mark in it.
func locate(body []byte, mark string, path ...string) (object codec.Raw, offset int) {
	if !bytes.Contains(body, []byte(mark)) {
		return nil, 0
	}
	start, end := codec.Locate(body, path...)
	return body[start:end], start
}

func foldStringData(body []byte) []byte {
	object, _ := locate(body, `"stringData"`)
	var (
		secret = codec.Members(object)
		texts  map[string]string
		data   = map[string]codec.Raw{}
	)
	if secret["stringData"] == nil || codec.UnmarshalJSON(secret["stringData"], &texts) != nil {
		return body // if it is faulty, the server says what is wrong
	}
	switch secret["data"].Kind() {
	case '{':
		data = codec.Members(secret["data"])
	case '[', '"', '0', 't', 'f':
		return body
	}
	for key, text := range texts {
		data[key], _ = codec.MarshalJSON(append([]byte{}, text...))
	}
	delete(secret, "stringData")
	if len(data) > 0 {
		secret["data"] = codec.JoinMembers(data)
	}
	return codec.JoinMembers(secret)
}

// pairAccounts sets both names of a pod's service account. The newer one wins.
func pairAccounts(body []byte, path ...string) []byte {
	const mark = "Account"                    // a capital is rare, and so quickly found
	if bytes.Count(body, []byte(mark)) == 1 { // the usual case needs no new object
		start, end := codec.Locate(body, append(append(make([]string, 0, 8), path...), "serviceAccountName")...)
		if name := body[start:end]; isText(name) {
			return slices.Insert(body, end, slices.Concat([]byte(`,"serviceAccount":`), name)...)
		}
	}
	object, at := locate(body, mark, path...)
	spec := codec.Members(object)
	switch name, alias := spec["serviceAccountName"], spec["serviceAccount"]; {
	case isText(name):
		spec["serviceAccount"] = name
	case isText(alias):
		spec["serviceAccountName"] = alias
	default:
		return body
	}
	return slices.Replace(body, at, at+len(object), codec.JoinMembers(spec)...)
}

// dropGeneratedSelector leaves out a Job's empty selector, unless it is manual. The
// server fills it in when it creates the Job, and would then refuse an empty one.
func dropGeneratedSelector(body []byte) []byte {
	object, at := locate(body, `"selector":{}`, "spec")
	spec := codec.Members(object)
	if string(spec["selector"]) != "{}" || string(spec["manualSelector"]) == "true" {
		return body
	}
	delete(spec, "selector")
	return slices.Replace(body, at, at+len(object), codec.JoinMembers(spec)...)
}

// pairPodIPs sets podIP and podIPs from each other. A stale podIP would win over the list.
func pairPodIPs(body []byte) []byte {
	object, at := locate(body, `"podIP`, "status")
	status := codec.Members(object)
	switch ips := codec.Items(status["podIPs"]); {
	case status["podIP"] == nil && len(ips) > 0:
		status["podIP"] = codec.Members(ips[0])["ip"]
	case status["podIPs"] == nil && isText(status["podIP"]):
		status["podIPs"] = codec.JoinItems([]codec.Raw{codec.JoinMembers(map[string]codec.Raw{"ip": status["podIP"]})})
	default:
		return body
	}
	return slices.Replace(body, at, at+len(object), codec.JoinMembers(status)...)
}

func isText(v codec.Raw) bool { return v.Kind() == '"' && len(v) > len(`""`) }
