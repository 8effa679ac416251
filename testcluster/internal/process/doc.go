// Package process runs programs that cannot outlive their parent, and takes
// file locks that end with it. It is the part of testcluster that differs
// between operating systems.
//
// Each program gets a watchdog: a shell that reads a pipe which only the parent
// holds open. However the parent ends, the pipe closes and the watchdog kills
// the program. Unlike Linux's parent-death signal, this works everywhere,
// reaches grandchildren, and does not depend on the life of one thread.
package process
