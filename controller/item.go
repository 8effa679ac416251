package controller

import (
	"time"

	"github.com/kubeskiff/skiff/internal/transport/backoff"
)

// priority says how urgently a key wants a worker.
type priority uint8

const (
	idle priority = iota
	background
	fresh
)

// item is all that a Queue knows about one key.
type item[K comparable] struct {
	key      K
	priority priority
	taken    priority  // that it had when a worker last took it
	active   bool      // a worker has it
	since    time.Time // when it began to wait, or to be active
	backoff  *backoff.Backoff

	previous, next *item[K] // in its line

	due   time.Time
	then  priority // that it gets when it is due
	retry bool     // the delay is a backoff, after which the overall rate applies
	slot  int      // in delays, or -1
}

// line is a list of items, first in, first out, that any item can leave.
type line[K comparable] struct {
	first, last *item[K]
	len         int
}

func (l *line[K]) push(it *item[K]) {
	it.previous = l.last
	if l.last == nil {
		l.first = it
	} else {
		l.last.next = it
	}
	l.last = it
	l.len++
}

func (l *line[K]) remove(it *item[K]) {
	if it.previous == nil {
		l.first = it.next
	} else {
		it.previous.next = it.next
	}
	if it.next == nil {
		l.last = it.previous
	} else {
		it.next.previous = it.previous
	}
	it.previous, it.next = nil, nil
	l.len--
}

// delays is a container/heap of items, with the one that is due first on top.
type delays[K comparable] []*item[K]

func (d delays[K]) Len() int           { return len(d) }
func (d delays[K]) Less(i, j int) bool { return d[i].due.Before(d[j].due) }

func (d delays[K]) Swap(i, j int) {
	d[i], d[j] = d[j], d[i]
	d[i].slot, d[j].slot = i, j
}

func (d *delays[K]) Push(x any) {
	it := x.(*item[K])
	it.slot, *d = len(*d), append(*d, it)
}

func (d *delays[K]) Pop() any {
	last := len(*d) - 1
	it := (*d)[last]
	it.slot, (*d)[last], *d = -1, nil, (*d)[:last]
	return it
}
