package work

import (
	"log"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

// hotPods is the working set of repeated Gets. It fits Skiff's default budget.
const hotPods = 1000

func (r *run) hotNames() (names []string) {
	return strings.Fields(r.command("names?n=%d", min(hotPods, r.Objects)))
}

// reads repeats each kind of read for Operations milliseconds.
func (r *run) reads() (measures []Measure) {
	cache, names := r.inform(r.Informer), r.hotNames()
	team, nodes := labels.SelectorFromSet(labels.Set{"team": "team-3"}), []string{"node-0", "node-1", "node-2", "node-3"}
	for _, read := range []struct {
		name  string
		batch int // between looks at the clock
		found func(i int, own bool) int
	}{
		{"get", hotPods, func(i int, own bool) int {
			return len(cache.Get(r.Namespace, names[i%len(names)], own).Spec.Containers)
		}},
		{"index", 100, func(i int, own bool) int { return len(cache.OnNode(nodes[i%len(nodes)], own)) }},
		{"selector", 1, func(_ int, own bool) int { return len(cache.Select(team, own)) }},
		{"scan", 1, func(_ int, own bool) int { return len(cache.Select(labels.Everything(), own)) }},
	} {
		for _, form := range []string{"view", "copy"} {
			batch := func() {
				for i := range read.batch {
					if read.found(i, form == "copy") == 0 {
						log.Fatalf("%s found nothing", read.name)
					}
				}
			}
			batch() // warm
			debug.FreeOSMemory()
			repeats := 0
			measure := r.Time(read.name+" "+form, 0, func() {
				for start := time.Now(); time.Since(start) < time.Duration(r.Operations)*time.Millisecond; repeats += read.batch {
					batch()
				}
			})
			measure.Operations = repeats
			measures = append(measures, measure)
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
