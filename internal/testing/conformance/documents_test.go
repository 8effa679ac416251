package conformance

import (
	"context"
	"io"
	"strings"

	"github.com/kubeskiff/skiff/clientset/discovery"
)

const logFile = "audit.log"

// readDocument performs a row that is about the server and not a resource. It
// returns one telling part of the result.
func readDocument(ctx context.Context, d *discovery.Client, r row) (string, error) {
	_, action, _ := strings.Cut(r.id, ".")
	subject := r.subject()
	switch {
	case r.id == "Apis.getAPIVersions":
		list, err := d.ServerGroups(ctx)
		return part(err, func() string { return list.Groups[1].Name })
	case r.id == "Core.getAPIVersions", action == "getAPIGroup":
		group, err := d.ServerGroup(ctx, subject)
		return part(err, func() string { return group.Versions[0].Version })
	case action == "getAPIResources":
		list, err := d.ServerResourcesForGroupVersion(ctx, subject)
		return part(err, func() string { return list.APIResources[0].Name })
	case action == "getCode":
		info, err := d.ServerVersion(ctx)
		return part(err, func() string { return info.GitVersion })
	case action == "getServiceAccountIssuerOpenIDConfiguration":
		config, err := d.OpenIDConfiguration(ctx)
		return part(err, func() string { return config.Issuer })
	case action == "getServiceAccountIssuerOpenIDKeyset":
		keys, err := d.OpenIDKeySet(ctx)
		return string(keys), err
	case action == "logFileListHandler":
		names, err := d.LogFiles(ctx, "")
		return strings.Join(names, " "), err
	case action == "logFileHandler":
		return readAll(d.LogFile(ctx, logFile))
	}
	panic("no call performs " + r.id)
}

func part(err error, of func() string) (string, error) {
	if err != nil {
		return "", err
	}
	return of(), nil
}

func readAll(r io.ReadCloser, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	return string(data), err
}

// documentReply is a reply to r in which readDocument finds the word "marker".
func documentReply(r row) string {
	if strings.HasPrefix(r.path, "/logs/") {
		return `<a href="marker">marker</a>`
	}
	if r.id == "Core.getAPIVersions" {
		return `{"kind": "APIVersions", "versions": ["marker"]}`
	}
	if strings.HasSuffix(r.id, ".getAPIGroup") {
		return `{"name": "group", "versions": [{"version": "marker"}]}`
	}
	return `{"groups": [{"name": "marker"}], "groupVersion": "v1", "resources": [{"name": "marker"}], "gitVersion": "marker", "issuer": "marker"}`
}
