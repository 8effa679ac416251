// Package conformance holds the tests that keep the in-memory server true: each
// sends the same requests to it and to a real server, and compares the replies.
package conformance
