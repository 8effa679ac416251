package work

import (
	"fmt"
	"log"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/labels"
)

// hotPods is the working set of repeated Gets. It fits Skiff's default budget.
const hotPods = 1000

func (r *run) hotNames() (names []string) {
	return strings.Fields(r.command("names?n=%d", min(hotPods, r.Objects)))
}

func (r *run) reads() (measures []Measure) {
	cache, names := r.inform(r.Informer), r.hotNames()
	team := labels.SelectorFromSet(labels.Set{"team": "team-3"})
	for _, read := range []struct {
		name     string
		own      int // repeats, in thousandths of Operations
		view     int
		returned func(i int, own bool) int
	}{
		{"get", 50, 5000, func(i int, own bool) int {
			return len(cache.Get(r.Namespace, names[i%len(names)], own).Spec.Containers)
		}},
		{"index", 2, 100, func(i int, own bool) int { return len(cache.OnNode(fmt.Sprint("node-", i%10), own)) }},
		{"selector", 0, 0, func(_ int, own bool) int { return len(cache.Select(team, own)) }},
		{"scan", 0, 0, func(_ int, own bool) int { return len(cache.Select(labels.Everything(), own)) }},
	} {
		for _, own := range []bool{false, true} {
			name, repeats := read.name+" view", max(read.view*r.Operations/1000, 20)
			if own {
				name, repeats = read.name+" copy", max(read.own*r.Operations/1000, 20)
			}
			loop := func() {
				for i := range repeats {
					if read.returned(i, own) == 0 {
						log.Fatalf("%s found nothing", name)
					}
				}
			}
			if !own {
				loop() // warm
			}
			measures = append(measures, r.Time(name, repeats, loop))
		}
	}
	return measures
}

// contended has readers take views while every pod is being updated.
func (r *run) contended() []Measure {
	const readsPerUpdate = 10
	cache, names := r.inform(r.Informer), r.hotNames()
	return []Measure{r.Time("", r.Operations, func() {
		var (
			readers sync.WaitGroup
			reads   atomic.Int64
		)
		for done := 0; done < r.Operations; done += hotPods {
			reads.Store(0)
			for range r.Callers {
				readers.Go(func() {
					for i := reads.Add(1); i <= hotPods*readsPerUpdate; i = reads.Add(1) {
						cache.Get(r.Namespace, names[int(i)%len(names)], false)
					}
				})
			}
			r.flood(cache, min(hotPods, r.Operations-done))
			readers.Wait()
		}
	})}
}
