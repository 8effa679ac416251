// Package client writes the typed client of one group and version for
// skiffgen. The code that it writes only names resources and verbs: all
// behaviour is in clientset/typed.
package client
