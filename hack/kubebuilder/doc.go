// Package kubebuilder tests skiffgen beside controller-gen. It is a module of
// its own, which pins that tool, so that Skiff does not require it.
package kubebuilder
