package work

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeskiff/skiff/internal/testing/samples"
)

func (r *run) list() []Measure {
	return []Measure{r.Time("", r.Objects, func() { Expect("listed objects", r.lib.List(r.ctx, r.Kind, r.Namespace), r.Objects) })}
}

// lists measures Operations lists in a process that has made one before.
func (r *run) lists() []Measure {
	list := func() { Expect("listed objects", r.lib.List(r.ctx, r.Kind, r.Namespace), r.Objects) }
	list()
	return []Measure{r.Time("", r.Operations*r.Objects, func() {
		for range r.Operations {
			list()
		}
	})}
}

func (r *run) iterate() []Measure {
	return []Measure{r.Time("", r.Objects, func() { Expect("listed objects", r.lib.Iterate(r.ctx, r.Namespace), r.Objects) })}
}

func (r *run) watch() []Measure {
	take := r.lib.Watch(r.ctx, r.Namespace, "1")
	return []Measure{r.Time("", r.Operations, func() {
		go r.command("update?n=%d&rate=%d", r.Operations, r.Rate)
		take(r.Operations)
	})}
}

func (r *run) gets() []Measure {
	calls := r.lib.Pods(r.Namespace)
	return Gets(r.Job, func(name string) { calls.Get(r.ctx, name) })
}

// Gets measures get, which reads the job's sample pods in turn.
func Gets(job Job, get func(name string)) []Measure {
	names := make([]string, job.Objects)
	for i := range names {
		names[i] = samples.Pod(i, i).Name
		get(names[i])
	}
	return []Measure{NewMeter().Time("", job.Operations, func() {
		for i := range job.Operations {
			get(names[i%len(names)])
		}
	})}
}

// calls puts each of its pods through each verb in turn.
func (r *run) calls() []Measure {
	calls := r.lib.Pods(r.Namespace)
	pods, appliers := make([]*corev1.Pod, r.Operations), make([]func(context.Context), r.Operations)
	for i := range pods {
		pods[i] = samples.Pod(i, i)
		pods[i].Name, pods[i].Status = fmt.Sprintf("pod-%d-%d", os.Getpid(), i), corev1.PodStatus{}
		applied := pods[i].DeepCopy()
		applied.Name += "-applied"
		appliers[i] = calls.Applier(applied)
	}
	warm := pods[0].DeepCopy()
	warm.Name += "-warm"
	calls.Get(r.ctx, calls.Create(r.ctx, warm).Name)
	runtime.GC()

	each := func(name string, call func(i int)) Measure {
		return r.Time(name, r.Operations, func() {
			var (
				callers sync.WaitGroup
				taken   atomic.Int64
			)
			for range r.Callers {
				callers.Go(func() {
					for i := int(taken.Add(1)); i <= r.Operations; i = int(taken.Add(1)) {
						call(i - 1)
					}
				})
			}
			callers.Wait()
		})
	}
	return []Measure{
		each("create", func(i int) { pods[i] = calls.Create(r.ctx, pods[i]) }),
		each("get", func(i int) { calls.Get(r.ctx, pods[i].Name) }),
		each("update", func(i int) {
			pods[i].Labels["updated"] = "yes"
			calls.Update(r.ctx, pods[i])
		}),
		each("patch", func(i int) { calls.Patch(r.ctx, pods[i].Name, []byte(`{"metadata":{"labels":{"patched":"yes"}}}`)) }),
		each("apply", func(i int) { appliers[i](r.ctx) }),
	}
}
