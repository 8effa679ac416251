// Package webhook serves admission and conversion webhooks, written as plain
// typed functions.
//
// Register them on a [Hooks] with [Default], [Validate], [ValidateDelete] and
// [Convert], and call [Hooks.Serve]. The paths are kubebuilder's, so manifests
// from controller-gen work as they are.
//
// The same hooks run in tests: in process on the server of package fake, and
// behind a real one with package testcluster. Package webhooktest checks that
// conversions lose nothing.
package webhook
