// Package model decides which Go types stand for the schemas of one group and
// version, and what they are called. It sits between skiffgen's input and its
// writer of types, and writes no code. Build takes these steps:
//
//	builder      makes a type for each place in a schema
//	resolver     gives it its pinned or earlier name, or finds it among the types of Kubernetes
//	mergeByName  joins the types that have one name
//	mergeAlike   joins new types that are plainly the same thing
//
// NameTypes then names what has no name yet.
package model
