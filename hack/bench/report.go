package main

import (
	"bytes"
	"fmt"
	"html"
	"io"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/hack/bench/work"
)

// metrics says which figures of a contest are reported.
type metrics int

const (
	cpu metrics = 1 << iota
	wall
	heap
	peakHeap
	peakRSS
	received
	requests
	latency
	binarySize
	modules
	heapGrowth // also report the first half of a churn
)

// A metric turns a measure into a figure, of which less is better.
type metric struct {
	flag   metrics
	name   string
	value  func(work.Measure) float64
	format func(float64) string
}

var allMetrics = []metric{
	{cpu, "CPU each", func(m work.Measure) float64 { return float64(m.CPU) / float64(m.Operations) }, formatTime},
	{wall, "wall time each", func(m work.Measure) float64 { return float64(m.Wall) / float64(m.Operations) }, formatTime},
	{heap, "heap", func(m work.Measure) float64 { return float64(m.Heap) }, formatBytes},
	{peakHeap, "peak heap", func(m work.Measure) float64 { return float64(m.PeakHeap) }, formatBytes},
	{peakRSS, "peak RSS", func(m work.Measure) float64 { return float64(m.PeakRSS) }, formatBytes},
	{received, "bytes received each", func(m work.Measure) float64 { return float64(m.Received) / float64(m.Operations) }, formatBytes},
	{requests, "requests", func(m work.Measure) float64 { return float64(m.Requests) }, func(n float64) string { return fmt.Sprint(n) }},
	{latency, "median latency", func(m work.Measure) float64 { return float64(m.Median) }, formatTime},
	{latency, "99th percentile", func(m work.Measure) float64 { return float64(m.Tail) }, formatTime},
	{binarySize, "stripped binary", func(m work.Measure) float64 { return float64(m.Binary) }, formatBytes},
	{modules, "modules", func(m work.Measure) float64 { return float64(m.Modules) }, func(n float64) string { return fmt.Sprint(n) }},
}

func formatTime(ns float64) string    { return scaled(ns, "ns", "µs", "ms", "s") }
func formatBytes(size float64) string { return scaled(size, "B", "KB", "MB", "GB") }

func scaled(value float64, units ...string) string {
	for value >= 999.5 && len(units) > 1 {
		value, units = value/1000, units[1:]
	}
	return fmt.Sprintf("%.3g %s", value, units[0])
}

// runs holds each round's measures.
type runs [][]work.Measure

func (r runs) median(part int, m metric) float64 {
	if len(r) == 0 {
		return 0
	}
	var values []float64
	for _, measures := range r {
		values = append(values, m.value(measures[part]))
	}
	slices.Sort(values)
	return values[len(values)/2]
}

type row struct {
	name                   string
	metric                 metric
	ours, theirs, stripped float64
	headline               bool
}

func (c contest) rows(ours, theirs, stripped runs) (rows []row) {
	for part, measure := range ours[0] {
		if measure.Name == "first half" && c.shown&heapGrowth == 0 {
			continue
		}
		name := strings.TrimSuffix(c.name+": "+measure.Name, ": ")
		for _, m := range allMetrics {
			if c.shown&m.flag != 0 {
				headline := c.headline && m.flag&(cpu|heap|peakRSS) != 0
				rows = append(rows, row{name, m, ours.median(part, m), theirs.median(part, m), stripped.median(part, m), headline})
			}
		}
	}
	return rows
}

func (r row) ratio(peer float64) string {
	if peer >= 10*r.ours {
		return fmt.Sprintf("%.1fx", peer/r.ours)
	}
	return fmt.Sprintf("%.2gx", peer/r.ours)
}

const tableHead = "| work | figure | Skiff | peer | ratio | peer, managedFields stripped |\n|---|---|--:|--:|--:|--:|\n"

func printRows(w io.Writer, rows []row) {
	for i, r := range rows {
		name, stripped := r.name, ""
		if i > 0 && rows[i-1].name == name {
			name = ""
		}
		if r.stripped != 0 {
			stripped = fmt.Sprintf("%s, %s", r.metric.format(r.stripped), r.ratio(r.stripped))
		}
		fmt.Fprintf(w, "| %s | %s | %s | %s | %s | %s |\n", name, r.metric.name, r.metric.format(r.ours), r.metric.format(r.theirs), r.ratio(r.theirs), stripped)
	}
}

// drawChart draws Skiff's cost as a share of its peer's, for each headline row.
func drawChart(rows []row) []byte {
	const left, bar, pitch, top = 350, 360, 26, 44
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !r.headline })
	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">`+"\n", left+bar+200, top+pitch*len(rows)+10)
	fmt.Fprintf(&svg, `<rect width="100%%" height="100%%" fill="white"/><text x="%d" y="26" font-weight="bold">Skiff's cost (blue) as a share of its peer's (grey)</text>`+"\n", left)
	for i, r := range rows {
		y := top + i*pitch
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-10, y+14, html.EscapeString(r.name+": "+strings.TrimSuffix(r.metric.name, " each")))
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%d" height="18" fill="#d9dde3"/>`, left, y, bar)
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%.0f" height="18" fill="#1f6feb"/>`, left, y, bar*r.ours/r.theirs)
		fmt.Fprintf(&svg, `<text x="%d" y="%d">%s: %s of %s</text>`+"\n", left+bar+10, y+14, r.ratio(r.theirs), r.metric.format(r.ours), r.metric.format(r.theirs))
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}
