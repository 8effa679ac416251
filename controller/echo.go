package controller

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/cache"
)

// echoes spares an object the reconcile that its own Declare would cause. An echo is the
// event that brings the very version which Declare returned.
//
// It is dropped only if another pass could learn nothing from it: the pass succeeded, made
// no request but those applies, and cannot have seen the child's earlier state through a
// lister. What it read with Get or List wakes it separately.
//
// The event may come before the reply, so one that comes during the pass is put off until
// that ends. The object could not have been reconciled any sooner.
type echoes struct {
	mu      sync.Mutex
	byOwner map[types.NamespacedName]map[echoKey]*echo // until the owner's next pass at the latest
}

type echoKey struct {
	cache *cache.Cache
	child types.NamespacedName
}

// echo is the event that is expected of one apply.
type echo struct {
	written string // the version in the reply, or "" if no event is to be dropped
	heard   string // the version of the event that has been put off, if any
	cause   step   // describes that event
	decided bool   // the pass has ended
}

// expectEcho is called before an apply, and the function that it returns with the new version.
func (p *pass) expectEcho(key echoKey) (wrote func(version string)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.active { // a goroutine has outlived the reconcile, so nothing would decide
		return func(string) {}
	}
	return p.controller.echoes.expect(p.key, key)
}

func (es *echoes) expect(owner types.NamespacedName, key echoKey) (wrote func(version string)) {
	es.mu.Lock()
	defer es.mu.Unlock()
	expected := es.byOwner[owner]
	e := expected[key]
	if e == nil {
		e = new(echo)
		put(&expected, key, e)
		put(&es.byOwner, owner, expected)
	}
	return func(version string) {
		es.mu.Lock()
		defer es.mu.Unlock()
		e.written = version
	}
}

// absorb reports whether an event that brings a version of a child need not wake its owner now.
func (es *echoes) absorb(owner types.NamespacedName, key echoKey, version string, cause step) bool {
	es.mu.Lock()
	defer es.mu.Unlock()
	switch e := es.byOwner[owner][key]; {
	case e == nil:
		return false
	case e.decided:
		es.drop(owner, key)
		return version == e.written
	case e.heard == "" && version != "":
		e.heard, e.cause = version, cause
		return true
	}
	return false
}

// decide ends a pass, and returns the events that were put off and must wake the owner after all.
func (es *echoes) decide(owner types.NamespacedName, droppable bool) (causes []step) {
	es.mu.Lock()
	defer es.mu.Unlock()
	for key, e := range es.byOwner[owner] {
		e.decided = true
		isDropped := droppable && e.written != "" && !key.cache.HasListers()
		if e.heard != "" && (!isDropped || e.heard != e.written) {
			causes = append(causes, e.cause)
		}
		if e.heard != "" || !isDropped {
			es.drop(owner, key)
		}
	}
	return causes
}

func (es *echoes) drop(owner types.NamespacedName, key echoKey) {
	delete(es.byOwner[owner], key)
	if len(es.byOwner[owner]) == 0 {
		remove(&es.byOwner, owner)
	}
}

// forget gives up on the echoes of an owner's last pass, which a filter or a new list may have hidden.
func (es *echoes) forget(owner types.NamespacedName) {
	es.mu.Lock()
	defer es.mu.Unlock()
	remove(&es.byOwner, owner)
}

func (es *echoes) reset() {
	es.mu.Lock()
	defer es.mu.Unlock()
	es.byOwner = nil
}

// decideEchoes is called when a pass has ended.
func (c *Controller) decideEchoes(p *pass, outcome Outcome) {
	wentWell := outcome == Succeeded || outcome == Requeued
	for _, cause := range c.echoes.decide(p.key, wentWell && p.requests.Load() == p.applies.Load()) {
		c.wake(p.key, cause)
	}
}
