// Package model checks the promise of Informer.Lister on a real server: two
// clients make random writes of every kind, under lag, lost replies and relists,
// and no cache may ever show a state older than its own client's writes.
//
// It runs briefly by default. For a long run:
//
//	SKIFF_MODEL_CHECKS=20000 go test -v -timeout 30m ./internal/testing/model
package model
