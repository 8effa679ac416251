// Package store is the cache behind informers and listers. It keeps each object
// as compressed bytes, and decoded as well for as long as the program keeps
// viewing it. [Store] explains how.
package store
