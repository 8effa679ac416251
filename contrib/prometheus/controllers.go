package prometheus

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubeskiff/skiff/controller"
)

type reconcileMetrics struct {
	total, errors, terminal, panics, timeouts *prometheus.CounterVec
	duration, waited, worked, cacheWait       *prometheus.HistogramVec
}

func newReconcileMetrics(m *Metrics) reconcileMetrics {
	reconcileBuckets := []float64{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60}
	queueBuckets := prometheus.ExponentialBuckets(1e-8, 10, 12)
	return reconcileMetrics{
		total:     m.counter("controller_runtime_reconcile_total", "Reconciles, by result.", "controller", "result"),
		errors:    m.counter("controller_runtime_reconcile_errors_total", "Reconciles that failed in any way.", "controller"),
		terminal:  m.counter("controller_runtime_terminal_reconcile_errors_total", "Reconciles that returned a terminal error.", "controller"),
		panics:    m.counter("controller_runtime_reconcile_panics_total", "Reconciles that panicked.", "controller"),
		timeouts:  m.counter("controller_runtime_reconcile_timeouts_total", "Reconciles that outlasted their timeout.", "controller"),
		duration:  m.histogram("controller_runtime_reconcile_time_seconds", "Time that a reconcile took.", reconcileBuckets, "controller"),
		cacheWait: m.histogram("skiff_controller_cache_wait_seconds", "Time that a reconcile waited for the caches to show the client's writes.", reconcileBuckets, "controller"),
		waited:    m.histogram("workqueue_queue_duration_seconds", "Time that a key waited for a worker.", queueBuckets, "name", "controller"),
		worked:    m.histogram("workqueue_work_duration_seconds", "Time that the work on a key took.", queueBuckets, "name", "controller"),
	}
}

// Reconciled implements [controller.Metrics].
func (m *Metrics) Reconciled(report controller.Report) {
	r, name := &m.reconciles, report.Controller
	result := "error"
	switch report.Outcome {
	case controller.Succeeded, controller.Waiting:
		result = "success"
	case controller.Requeued:
		result = "requeue_after"
	case controller.Panicked:
		r.panics.WithLabelValues(name).Inc()
	case controller.GaveUp:
		r.terminal.WithLabelValues(name).Inc()
	}
	r.total.WithLabelValues(name, result).Inc()
	if result == "error" {
		r.errors.WithLabelValues(name).Inc()
	}
	if report.TimedOut {
		r.timeouts.WithLabelValues(name).Inc()
	}
	r.duration.WithLabelValues(name).Observe(report.Took.Seconds())
	r.cacheWait.WithLabelValues(name).Observe(report.CacheWait.Seconds())
	r.worked.WithLabelValues(name, name).Observe(report.Took.Seconds())
	r.waited.WithLabelValues(name, name).Observe(report.Waited.Seconds())
}

// run is one call of a controller's Run.
type run struct {
	name    string
	workers int
	queue   func() controller.QueueStatus
}

// Running implements [controller.Metrics].
func (m *Metrics) Running(name string, workers int, queue func() controller.QueueStatus) (stopped func()) {
	// A counter must be seen at 0 for its first increase to show.
	for _, result := range []string{"success", "requeue_after", "error"} {
		m.reconciles.total.WithLabelValues(name, result)
	}
	for _, counter := range []*prometheus.CounterVec{m.reconciles.errors, m.reconciles.terminal, m.reconciles.panics, m.reconciles.timeouts} {
		counter.WithLabelValues(name)
	}

	r := &run{name, workers, queue}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.runs[r] = true
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.runs, r)
	}
}

type queueState struct {
	controller.QueueStatus
	workers int
}

// queueStates adds up controllers of one name, as two series alike would fail the scrape.
func (m *Metrics) queueStates() map[string]queueState {
	states := map[string]queueState{}
	for r := range m.runs {
		sum, q := states[r.name], r.queue()
		sum.workers, sum.Waiting, sum.Active = sum.workers+r.workers, sum.Waiting+q.Waiting, sum.Active+q.Active
		sum.Held, sum.Adds, sum.Retries = sum.Held+q.Held, sum.Adds+q.Adds, sum.Retries+q.Retries
		sum.Unfinished, sum.Longest = sum.Unfinished+q.Unfinished, max(sum.Longest, q.Longest)
		states[r.name] = sum
	}
	return states
}

func newQueueReadings() readings[queueState] {
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	one, both := []string{"controller"}, []string{"name", "controller"}
	return readings[queueState]{
		{"controller_runtime_max_concurrent_reconciles", "Workers.", one, gauge, func(s queueState) float64 { return float64(s.workers) }},
		{"controller_runtime_active_workers", "Workers that have a key.", one, gauge, func(s queueState) float64 { return float64(s.Active) }},
		{"skiff_controller_held_objects", "Objects held back for a stalled informer.", one, gauge, func(s queueState) float64 { return float64(s.Held) }},
		{"workqueue_depth", "Keys that wait for a worker.", both, gauge, func(s queueState) float64 { return float64(s.Waiting) }},
		{"workqueue_adds_total", "Keys added, less those merged.", both, counter, func(s queueState) float64 { return float64(s.Adds) }},
		{"workqueue_retries_total", "Keys put back after a failure.", both, counter, func(s queueState) float64 { return float64(s.Retries) }},
		{"workqueue_unfinished_work_seconds", "Time spent on the keys that workers have now.", both, gauge, func(s queueState) float64 { return s.Unfinished.Seconds() }},
		{"workqueue_longest_running_processor_seconds", "Longest time spent on one of those keys.", both, gauge, func(s queueState) float64 { return s.Longest.Seconds() }},
	}
}
