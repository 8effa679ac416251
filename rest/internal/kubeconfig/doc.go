// Package kubeconfig parses and merges kubeconfig files by kubectl's rules.
// It is a leaf under package rest, which gives the entries their meaning.
// Its errors never quote a file's values, since those may be credentials.
package kubeconfig
