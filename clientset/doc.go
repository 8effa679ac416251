// Package clientset puts the typed clients of every built-in API group behind
// one value. It sits on top of clientset/typed, and links the types of all
// groups: a program that needs one group only can import that group's package,
// such as clientset/typed/core/v1, instead.
package clientset
