package work

import (
	"log"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

// hotPods is the working set of repeated Gets.
const hotPods = 1000

func (r *run) hotNames() (names []string) {
	return strings.Fields(r.command("names?n=%d", min(hotPods, r.Objects)))
}

// reads repeats each kind of read for Operations milliseconds of CPU time, so that
// on a busy machine too it pays for its collections.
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
		for _, form := range []string{"copy", "view"} {
			batch := func() {
				for i := range read.batch {
					if read.found(i, form == "copy") == 0 {
						log.Fatalf("%s found nothing", read.name)
					}
				}
			}
			batch() // warm, twice so that Skiff keeps the views
			batch()
			debug.FreeOSMemory()
			repeats := 0
			measure := r.Time(read.name+" "+form, 0, func() {
				for start := cpuTime(); cpuTime()-start < time.Duration(r.Operations)*time.Millisecond; repeats += read.batch {
					batch()
				}
			})
			measure.Operations = repeats
			measures = append(measures, measure)
		}
	}
	return measures
}

func (r *run) scan(cache Cache, times int) {
	for range times {
		Expect("scanned objects", cache.Scan(), r.Objects)
	}
}

// scans syncs a cache and scans it Operations times.
func (r *run) scans() []Measure {
	return []Measure{r.Time("", r.Objects, func() { r.scan(r.inform(r.Informer), r.Operations) })}
}

// rest measures what is left once the scans have stopped.
func (r *run) rest() []Measure {
	r.scans()
	return []Measure{r.Time("", r.Objects, r.kept[0].Rest)}
}

// rescans measures Operations scans of a cache that has been scanned before, then
// as many with a hundredth of the pods updated before each, and then those updates.
func (r *run) rescans() []Measure {
	cache, changed := r.inform(r.Informer), max(r.Objects/100, 1)
	r.scan(cache, 2)
	runtime.GC()
	quiet := r.Time("quiet", r.Operations, func() { r.scan(cache, r.Operations) })
	changing := Measure{Name: "while pods change", Operations: r.Operations}
	updates := r.Time("each change", r.Operations*changed, func() {
		for range r.Operations {
			r.flood(cache, changed)
			start := cpuTime()
			r.scan(cache, 1)
			changing.CPU += cpuTime() - start
		}
	})
	updates.CPU -= changing.CPU
	changing.Heap = updates.Heap
	return []Measure{quiet, changing, updates}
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
