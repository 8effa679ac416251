package work

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// Run performs a job's workload.
func Run(ctx context.Context, lib Library, job Job) []Measure {
	workload := map[string]func(*run) []Measure{
		"sync": (*run).sync, "churn": (*run).churn, "relist": (*run).relist, "fill": (*run).fill, "many": (*run).many,
		"reads": (*run).reads, "contended": (*run).contended, "scans": (*run).scans, "rest": (*run).rest, "rescans": (*run).rescans,
		"trickle": (*run).trickle, "latency": (*run).latency,
		"list": (*run).list, "lists": (*run).lists, "iterate": (*run).iterate, "watch": (*run).watch, "calls": (*run).calls, "gets": (*run).gets,
	}[job.Workload]
	if workload == nil {
		log.Fatalf("there is no workload %q", job.Workload)
	}
	r := &run{Job: job, ctx: ctx, lib: lib, arrived: make(chan struct{}, 1)}
	if job.Server.Token == "" { // the replay server needs none
		r.control = &http.Client{Transport: job.Server.Transport()}
		r.command("ping")
	}
	r.Meter = NewMeter()
	defer runtime.KeepAlive(r)
	return workload(r)
}

type run struct {
	Job
	Meter
	ctx     context.Context
	lib     Library
	control *http.Client
	kept    []Cache
	observe func() // if set, is called for each event

	events, awaited atomic.Int64
	arrived         chan struct{}
}

// command has the replay server do something, and returns its answer.
func (r *run) command(format string, args ...any) string {
	resp := Must(r.control.Post(r.Server.Host+"/replay/"+fmt.Sprintf(format, args...), "", nil))
	defer resp.Body.Close()
	Expect("status of the replay server", resp.StatusCode, http.StatusOK)
	return string(Must(io.ReadAll(resp.Body)))
}

func (r *run) inform(spec Informer) Cache {
	cache := r.lib.Inform(r.ctx, spec, func() {
		if r.observe != nil {
			r.observe()
		}
		if r.events.Add(1) == r.awaited.Load() {
			r.arrived <- struct{}{}
		}
	})
	r.kept = append(r.kept, cache)
	return cache
}

// change has the replay server add pods or update them, and waits until the
// cache and every subscriber have seen every one of those events.
func (r *run) change(cache Cache, verb string, events int) {
	r.awaited.Store(r.events.Load() + int64(events*r.Subscribers()))
	var name, version string
	Must(fmt.Sscan(r.command("%s?n=%d&rate=%d", verb, events, r.Rate), &name, &version))
	if r.Subscribers() > 0 {
		select {
		case <-r.arrived:
		case <-r.ctx.Done():
			log.Fatal("a subscriber missed events")
		}
	}
	for pod := cache.Get(r.Namespace, name, false); pod == nil || pod.ResourceVersion != version; pod = cache.Get(r.Namespace, name, false) {
		Check(r.ctx.Err())
		time.Sleep(2 * time.Millisecond)
	}
}

// flood sends updates in bursts, so that no subscriber falls far behind.
func (r *run) flood(cache Cache, events int) {
	const burst = 1000
	for ; events > 0; events -= burst {
		r.change(cache, "update", min(events, burst))
	}
}

func (r *run) sync() []Measure {
	return []Measure{r.Time("", r.Objects, func() {
		Expect("cached objects", r.inform(r.Informer).Len(), r.Objects)
		Expect("events", int(r.events.Load()), r.Objects*r.Subscribers())
	})}
}

// churn measures both halves of its updates apart, to show whether the heap grows.
func (r *run) churn() []Measure {
	cache, half := r.inform(r.Informer), r.Operations/2
	return []Measure{
		r.Time("first half", half, func() { r.flood(cache, half) }),
		r.Time("", half, func() { r.flood(cache, half) }),
	}
}

func (r *run) relist() []Measure {
	spec := r.Informer
	r.Handlers, r.ViewHandlers, r.KeyHandlers = 0, 0, 0 // only client-go calls them for unchanged objects
	cache := r.inform(spec)
	r.flood(cache, 1)
	return []Measure{r.Time("", r.Objects, func() {
		r.command("expire")
		r.flood(cache, 1)
	})}
}

func (r *run) fill() []Measure {
	r.command("empty")
	cache := r.inform(r.Informer)
	return []Measure{r.Time("", r.Objects, func() { r.change(cache, "add", r.Objects) })}
}

func (r *run) trickle() []Measure {
	cache := r.inform(r.Informer)
	return []Measure{r.Time("", r.Operations, func() { r.change(cache, "update", r.Operations) })}
}

// latency times each event from the server's write to its one subscriber.
func (r *run) latency() []Measure {
	seen := make([]int64, 0, r.Objects+r.Operations)
	r.observe = func() { seen = append(seen, time.Now().UnixNano()) }
	measures := r.trickle()
	delays := make([]time.Duration, r.Operations)
	for i, sent := range strings.Fields(r.command("times")) {
		delays[i] = time.Duration(seen[r.Objects+i] - Must(strconv.ParseInt(sent, 10, 64)))
	}
	slices.Sort(delays)
	measures[0].Median, measures[0].Tail = delays[len(delays)/2], delays[len(delays)*99/100]
	return measures
}

func (r *run) many() []Measure {
	return []Measure{r.Time("", r.Operations, func() {
		caches := make(chan Cache)
		for i := range r.Operations {
			spec := r.Informer
			spec.Selector = fmt.Sprint("group=", i)
			go func() { caches <- r.lib.Inform(r.ctx, spec, func() {}) }()
		}
		for i := range r.Operations {
			r.kept = append(r.kept, <-caches)
			Expect("cached objects", r.kept[i].Len(), r.Objects)
		}
	})}
}
