// Package model decides which Go types stand for the schemas of one group and
// version, and what they are called. It sits between skiffgen's input and its
// writer of types, and writes no code.
package model
