// Package earlier reads what skiffgen wrote into a folder before, so that the
// next run can keep its names. The Go files are the only record: what any
// release of skiffgen wrote must stay readable here.
package earlier
