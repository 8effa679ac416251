package prometheus

import (
	"context"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
)

// Metrics is a prometheus.Collector, to be registered once, and a
// [controller.Metrics] for any number of controllers. It is safe for concurrent use.
type Metrics struct {
	requests   requestMetrics
	reconciles reconcileMetrics
	leading    *prometheus.GaugeVec
	vectors    []prometheus.Collector // of the above

	// These are read at each scrape.
	queueReadings    readings[queueState]
	informerReadings readings[informers.Status]

	mu        sync.Mutex // guards the rest
	runs      map[*run]bool
	informers map[string]controller.Informer
}

// New returns metrics that are registered nowhere yet.
func New() *Metrics {
	m := &Metrics{
		queueReadings: newQueueReadings(), informerReadings: newInformerReadings(),
		runs: map[*run]bool{}, informers: map[string]controller.Informer{},
	}
	m.requests, m.reconciles = newRequestMetrics(m), newReconcileMetrics(m)
	m.leading = prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "leader_election_master_status", Help: "1 while this process leads, and otherwise 0."}, []string{"name"})
	m.vectors = append(m.vectors, m.leading)
	return m
}

// Leading returns work, for leader.Run, with a gauge under the Lease's name that
// is 1 while it runs.
func (m *Metrics) Leading(lease string, work func(context.Context) error) func(context.Context) error {
	gauge := m.leading.WithLabelValues(lease)
	return func(ctx context.Context) error {
		gauge.Set(1)
		defer gauge.Set(0)
		return work(ctx)
	}
}

// Describe implements prometheus.Collector.
func (m *Metrics) Describe(out chan<- *prometheus.Desc) {
	for _, vector := range m.vectors {
		vector.Describe(out)
	}
	m.queueReadings.describe(out)
	m.informerReadings.describe(out)
}

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	for _, vector := range m.vectors {
		vector.Collect(out)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, state := range m.queueStates() {
		m.queueReadings.collect(out, state, name)
	}
	for name, inf := range m.informers {
		m.informerReadings.collect(out, inf.Untyped().Status(), name)
	}
}

func (m *Metrics) counter(name, help string, labels ...string) *prometheus.CounterVec {
	vector := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	m.vectors = append(m.vectors, vector)
	return vector
}

func (m *Metrics) histogram(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	vector := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	m.vectors = append(m.vectors, vector)
	return vector
}

// reading is a metric that is read off a state. Each of its labels has the name of
// what that is the state of.
type reading[State any] struct {
	name, help string
	labels     []string
	kind       prometheus.ValueType
	value      func(State) float64
}

func (r reading[State]) desc() *prometheus.Desc {
	return prometheus.NewDesc(r.name, r.help, r.labels, nil)
}

type readings[State any] []reading[State]

func (rs readings[State]) describe(out chan<- *prometheus.Desc) {
	for _, r := range rs {
		out <- r.desc()
	}
}

func (rs readings[State]) collect(out chan<- prometheus.Metric, state State, name string) {
	for _, r := range rs {
		metric, err := prometheus.NewConstMetric(r.desc(), r.kind, r.value(state), slices.Repeat([]string{name}, len(r.labels))...)
		if err != nil {
			metric = prometheus.NewInvalidMetric(r.desc(), err)
		}
		out <- metric
	}
}
