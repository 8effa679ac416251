// Package verbs performs each verb once, for every resource and without type
// parameters. It sits on package rest. Package clientset/typed is a thin generic
// shell over it, and package listwatch builds on its lists and watch requests.
package verbs
