package controller

import (
	"errors"
	"fmt"

	"github.com/kubeskiff/skiff/internal/cache"
)

// A fence keeps a pass from acting on an informer that Run went on without, and that may
// lack the work of the last leader. A lister or an index that the program has kept has no
// way to fail, so once one of them has read that informer, the pass's writes fail instead.
//
// Such a read does not tell whose it is. Another goroutine's costs the pass a retry.
type fence struct {
	stall   error // says what the informer lacks
	wasRead func() bool
	stop    func()
}

func (p *pass) raiseFence(s *source, stall error) {
	f := fence{stall: stall}
	f.wasRead, f.stop = s.cache.Store.WatchReads()
	p.fences = append(p.fences, f)
}

// checkFences returns why the pass may not write, or nil.
func (p *pass) checkFences() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range p.fences {
		if f.wasRead() {
			return fmt.Errorf("nothing is written after a read of a lister or index that is behind: %w", f.stall)
		}
	}
	return nil
}

// lowerFences has an object that may have read the past reconciled again with the present.
func (p *pass) lowerFences() {
	p.mu.Lock()
	fences := p.fences
	p.fences = nil
	p.mu.Unlock()
	for _, f := range fences {
		f.stop()
		again := func() { p.controller.queue.Add(p.key) }
		if stall, ok := errors.AsType[*cache.StallError](f.stall); ok && f.wasRead() && !stall.Write.WhenShown(again) {
			again()
		}
	}
}
