package prometheus

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
)

// Informer reports an informer's status under a name, in place of any earlier
// informer with that name.
func (m *Metrics) Informer(name string, inf controller.Informer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.informers[name] = inf
}

func newInformerReadings() readings[informers.Status] {
	type status = informers.Status
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	name := []string{"name"}
	return readings[status]{
		{"skiff_informer_synced", "1 once the cache has been complete.", name, gauge, func(s status) float64 { return oneIf(s.Synced) }},
		{"skiff_informer_up", "1 while the cache follows the server.", name, gauge, func(s status) float64 { return oneIf(s.Synced && s.LastError == nil) }},
		{"skiff_informer_last_contact_timestamp_seconds", "When the server was last heard from, or 0.", name, gauge, func(s status) float64 { return float64(max(s.LastContact.Unix(), 0)) }},
		{"skiff_informer_objects", "Cached objects.", name, gauge, func(s status) float64 { return float64(s.Objects) }},
		{"skiff_informer_undecodable_objects", "Objects whose latest version does not decode.", name, gauge, func(s status) float64 { return float64(len(s.Undecodable)) }},
		{"skiff_informer_bytes", "Estimated memory of the cache, views included.", name, gauge, func(s status) float64 { return float64(s.Bytes + s.ViewBytes) }},
		{"skiff_informer_backlog", "Changes that the slowest subscriber has yet to take.", name, gauge, func(s status) float64 { return float64(s.Backlog) }},
		{"skiff_informer_pending_writes", "Writes of this client that the cache has yet to show.", name, gauge, func(s status) float64 { return float64(s.PendingWrites) }},
		{"skiff_informer_write_wait_seconds", "Age of the oldest of those writes.", name, gauge, func(s status) float64 { return s.WriteWait.Seconds() }},
		{"skiff_informer_stalled", "1 while a reader needs those writes and the cache is not advancing.", name, gauge, func(s status) float64 { return oneIf(s.Stalled) }},
		{"skiff_informer_unavailable_namespaces", "Namespaces that a partial informer cannot serve.", name, gauge, func(s status) float64 { return float64(len(s.Unavailable)) }},
		{"skiff_informer_relists_total", "Full lists after the first.", name, counter, func(s status) float64 { return float64(s.Relists) }},
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
