// Package fake is a Kubernetes API server in memory. It stands behind the real
// client, so the code under test is the code that ships:
//
//	cs := fake.NewClientset(t, &corev1.Pod{...})
//
// It answers as a real server does for what all kinds share: versions and
// conflicts, selectors and pages, watches, finalizers, status and scale,
// patches, and server-side apply. It starts at once and needs no socket, so it
// also runs inside [testing/synctest].
//
// It applies a CRD's defaults, and runs your webhooks with [Server.Admit]. It has
// no authorization, no admission or defaults of its own, and validates only
// metadata. For the rest, use the real server of package testcluster, which the
// error names whenever this one cannot give a true answer.
package fake
