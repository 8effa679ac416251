package schema

import "strings"

// ShortName returns the name of a definition without its package:
// "io.k8s.api.core.v1.Pod" and "core_v1_Pod" give "Pod", but "pod_spec" stays.
func ShortName(definition string) string {
	name := definition[strings.LastIndexAny(definition, "./")+1:]
	if last := name[strings.LastIndex(name, "_")+1:]; last != "" && 'A' <= last[0] && last[0] <= 'Z' {
		return last
	}
	return name
}
