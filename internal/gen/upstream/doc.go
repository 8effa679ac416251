// Package upstream describes the types of k8s.io/api and apimachinery, so that
// skiffgen can find them in a schema. It learns them by reflection, and so from
// the release that the user's module requires.
package upstream
