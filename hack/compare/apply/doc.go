// Package apply compares Skiff's server-side apply with client-go's apply
// configurations, and its manifests with kubectl, on a real server.
package apply
