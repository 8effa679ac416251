// Package cache is an informer without its type: a store, the feeds that fill it
// from package listwatch, and the protocol that makes it show the client's own
// writes.
//
// The promise is that once [Cache.WaitCurrent] has returned, no key ever shows a
// state older than a write that the client had finished. Three parts keep it.
//
// A goal (goal.go) is what the cache must come to show because of one write. Each
// feed queues the goals that it has not met, and readers wait for them (wait.go).
//
// The server is asked (ask.go) where the reply does not say what the watch will
// bring, and where a goal has waited long. The answer is a new goal, and never
// ends a wait by itself. If asking does not help, the feed takes a new list.
//
// The past (past.go) covers the writes that leave a key absent. That the cache
// lacks the key proves nothing, since a lagging watch may yet bring the object and
// then its deletion, and a watch gives no sign when it has passed a write that it
// does not select. So the feed remembers such writes, and keeps older states of
// those keys from readers. Subscribers still get each event.
package cache
