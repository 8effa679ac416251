package main

import (
	"cmp"
	"context"

	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/hack/bench/work"
	"github.com/kubeskiff/skiff/rest"
)

// The folders of the workers.
const (
	skiff             = "skiff"
	clientGo          = "clientgo"
	controllerRuntime = "controllerruntime"
	netHTTP           = "nethttp"
)

// A contest is one job, run by Skiff and by its peer.
type contest struct {
	name  string
	job   work.Job
	data  dataset
	shown metrics

	entrant  string // Skiff unless set
	rival    string // client-go unless set
	program  string // measures a program in programs/, not a worker
	replayed bool   // served from a recording, where the real server would be the cost
	remote   bool   // the server has a name that is not loopback's, and the peer is on its defaults
	stripped bool   // the peer also runs with managedFields stripped
	once     bool   // too long to repeat
	headline bool   // goes into the chart
	cleanUp  func(ctx context.Context, client *rest.Client, namespace string)
}

func (c contest) peer() string { return cmp.Or(c.rival, clientGo) }

func (c contest) rounds() int {
	if c.once {
		return 1
	}
	return *rounds
}

// contests lists everything that is measured, for n pods.
func contests(n int) []contest {
	var (
		distinct = dataset{namespace: "distinct", objects: n, create: createPods(1)}
		replicas = dataset{namespace: "replicas", objects: n, create: createPods(15)}
		few      = dataset{namespace: "few", objects: 5, create: createPods(1)}
		scratch  = dataset{namespace: "scratch"}
		nodes    = dataset{namespace: "nodes", objects: n / 10, create: createNode}
		secrets  = dataset{namespace: "secrets", objects: n / 2, create: createSecret}
		large    = dataset{namespace: "large", objects: max(n/200, 1), create: createConfigMaps(1_000_000)}
		small    = dataset{namespace: "small", objects: n / 50 * 5, create: createConfigMaps(500)}
		routes   = dataset{namespace: "routes", objects: n / 2, prepare: installRoutes, create: createRoute}
	)
	type informer = work.Informer
	job := func(workload string, spec informer, objects, operations int) work.Job {
		spec.Kind = cmp.Or(spec.Kind, work.Pods)
		return work.Job{Workload: workload, Informer: spec, Objects: objects, Operations: operations, Callers: 1}
	}
	at := func(rate int, job work.Job) work.Job { job.Rate = rate; return job }
	by := func(callers int, job work.Job) work.Job { job.Callers = callers; return job }
	sync := func(name string, kind work.Kind, data dataset) contest {
		return contest{name: "sync " + name + ", handler", job: job("sync", informer{Kind: kind, Handlers: 1}, data.objects, 0), data: data, shown: cpu | heap}
	}
	syncPods := func(name string, data dataset, spec informer) contest {
		return contest{name: "sync pods, " + name, job: job("sync", spec, n, 0), data: data, shown: cpu}
	}
	list := func(name string, kind work.Kind, data dataset) contest {
		return contest{name: "List " + name, job: job("list", informer{Kind: kind}, data.objects, 0), data: data, shown: cpu | peakHeap}
	}
	replay := func(name string, shown metrics, job work.Job) contest {
		return contest{name: name, job: job, data: distinct, shown: shown, replayed: true}
	}
	headline := func(c contest) contest { c.headline = true; return c }
	inFull := func(c contest) contest { c.shown, c.stripped = cpu|wall|heap|peakRSS, true; return c }
	once := func(c contest) contest { c.once = true; return c }
	of := func(data dataset, c contest) contest { c.data = data; return c }
	remote := func(c contest) contest {
		c.name, c.remote, c.shown = "remote name, "+c.name, true, c.shown|received
		return c
	}
	scans := func(name string, kind work.Kind, data dataset) contest {
		return contest{name: "sync and 30 scans, " + name, job: job("scans", informer{Kind: kind}, data.objects, 30), data: data, shown: cpu | heap}
	}
	many := contest{name: "sync many informers of five", job: job("many", informer{Kind: work.ConfigMaps, Handlers: 1}, 5, n/50), data: small, shown: cpu | heap}
	indexed := informer{KeyHandlers: 1, Indexed: true}

	return []contest{
		headline(inFull(syncPods("key subscriber", distinct, informer{KeyHandlers: 1}))),
		inFull(syncPods("replicas, key subscriber", replicas, informer{KeyHandlers: 1})),
		headline(inFull(syncPods("handler", distinct, informer{Handlers: 1}))),
		inFull(syncPods("replicas, handler", replicas, informer{Handlers: 1})),
		syncPods("no subscriber", distinct, informer{}),
		syncPods("ten key subscribers", distinct, informer{KeyHandlers: 10}),
		syncPods("ten view subscribers", distinct, informer{ViewHandlers: 10}),
		syncPods("ten handlers", distinct, informer{Handlers: 10}),
		syncPods("key subscriber and index", distinct, indexed),
		headline(sync("HTTPRoutes", work.Routes, routes)),
		{name: "sync HTTPRoutes, key subscriber", job: job("sync", informer{Kind: work.Routes, KeyHandlers: 1}, n/2, 0), data: routes, shown: cpu},
		sync("nodes", work.Nodes, nodes),
		sync("secrets", work.Secrets, secrets),
		sync("1 MB config maps", work.ConfigMaps, large),
		sync("unstructured pods", work.UnstructuredPods, distinct),
		sync("pod metadata", work.PodMetadata, distinct),
		many,

		headline(scans("replicas", work.Pods, replicas)),
		scans("different pods", work.Pods, distinct),
		scans("HTTPRoutes", work.Routes, routes),
		scans("secrets", work.Secrets, secrets),
		once(of(replicas, replay("three minutes after the last scan", heap, job("rest", informer{}, n, 30)))),
		of(replicas, replay("repeated scan", cpu, job("rescans", informer{}, n, 200))),
		once(of(replicas, replay("repeated scan, 15 times the pods", cpu|heap, job("rescans", informer{}, 15*n, 30)))),

		remote(syncPods("key subscriber", distinct, informer{KeyHandlers: 1})),
		remote(syncPods("replicas, key subscriber", replicas, informer{KeyHandlers: 1})),
		remote(many),
		remote(replay("trickle", cpu, at(200, job("trickle", informer{KeyHandlers: 1}, n/10, n/20)))),
		replay("200 events a second, view subscriber", cpu|latency, at(200, job("latency", informer{ViewHandlers: 1}, n, n/10))),
		replay("5,000 events a second, view subscriber", cpu|latency, at(5000, job("latency", informer{ViewHandlers: 1}, n, n))),

		replay("replayed sync, handler", cpu|heap|peakRSS, job("sync", informer{Handlers: 1}, n, 0)),
		once(replay("replayed sync, handler, 15 times the pods", cpu|heap|peakRSS, job("sync", informer{Handlers: 1}, 15*n, 0))),
		replay("flood, no subscriber", cpu, job("churn", informer{}, n, 4*n)),
		headline(replay("flood, key subscriber", cpu, job("churn", informer{KeyHandlers: 1}, n, 4*n))),
		replay("flood, ten key subscribers", cpu, job("churn", informer{KeyHandlers: 10}, n, 4*n)),
		replay("flood, ten view subscribers", cpu, job("churn", informer{ViewHandlers: 10}, n, 4*n)),
		replay("flood, handler", cpu, job("churn", informer{Handlers: 1}, n, 4*n)),
		inFull(replay("flood, key subscriber and index", 0, job("churn", indexed, n, 4*n))),
		once(replay("flood, 100 updates a pod", heap|heapGrowth, job("churn", indexed, n, 100*n))),
		replay("relist, no subscriber", cpu, job("relist", informer{}, n, 0)),
		replay("relist, handler", cpu|peakRSS, job("relist", informer{Handlers: 1}, n, 0)),
		replay("relist, ten key subscribers and index", cpu, job("relist", informer{KeyHandlers: 10, Indexed: true}, n, 0)),
		replay("slow fill from empty", cpu|heap, at(1000, job("fill", informer{KeyHandlers: 1}, n/4, 0))),
		replay("Watch, trickle", cpu, at(200, job("watch", informer{}, n, n/20))),
		replay("Watch, flood", cpu, job("watch", informer{}, n, 2*n)),

		replay("lister", cpu, job("reads", informer{Indexed: true}, n, n/20)),
		replay("lister, four readers in a flood", cpu, by(4, job("contended", informer{}, n, 2*n))),

		headline(list("pods", work.Pods, distinct)),
		{name: "List pods, again and again", job: job("lists", informer{}, n, 3), data: distinct, shown: cpu},
		headline(list("unstructured pods", work.UnstructuredPods, distinct)),
		list("HTTPRoutes", work.Routes, routes),
		list("pod metadata", work.PodMetadata, distinct),
		{name: "All pods, against the pager", job: job("iterate", informer{}, n, 0), data: distinct, shown: cpu | peakHeap},
		{name: "repeated Get", job: job("gets", informer{}, few.objects, n/5), data: few, shown: cpu},
		{name: "repeated Get, bare net/http in place of Skiff", job: job("gets", informer{}, few.objects, n/5), data: few, shown: cpu, entrant: netHTTP},
		{name: "one call", job: job("calls", informer{}, 0, n/20), data: scratch, shown: cpu},
		{name: "64 calls at once", job: by(64, job("calls", informer{}, 0, n/20)), data: scratch, shown: cpu},

		operating(routes),
		{
			name: "controller, one child each", job: job("controller", informer{}, routes.objects, 0), data: routes,
			shown: cpu | heap, rival: controllerRuntime, cleanUp: deleteChildren, headline: true,
		},
		defaulting(n/2, scratch),
		{name: "process start to a synced cache", job: job("start", informer{}, few.objects, max(n/100, 1)), data: few, shown: cpu | wall, program: "all"},
		{name: "cold build, one group", job: job("build", informer{}, 0, 0), data: scratch, shown: cpu | binarySize | modules, program: "core", once: true},
		{name: "cold build, whole clientset", job: job("build", informer{}, 0, 0), data: scratch, shown: cpu | binarySize | modules, program: "all", once: true},
	}
}

func deleteChildren(ctx context.Context, client *rest.Client, namespace string) {
	work.Check(corev1client.New(client).ConfigMaps(namespace).DeleteCollection(ctx, rest.DeleteOptions{}, rest.ListOptions{}))
}
