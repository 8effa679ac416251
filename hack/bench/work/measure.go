package work

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// Measure is the cost of one piece of work.
type Measure struct {
	Name       string
	Operations int
	// CPU is user and system time, with the collector's.
	CPU, Wall time.Duration
	// Heap is what is live at the end. PeakHeap and PeakRSS are high-water marks
	// of the process.
	Heap, PeakHeap, PeakRSS int64
	// Binary and Modules describe a built program.
	Binary, Modules int64
}

// Meter measures the process it runs in.
type Meter struct{ baseHeap int64 }

// NewMeter notes the heap before any work.
func NewMeter() Meter { return Meter{int64(settledHeap().HeapAlloc)} }

// Time measures do, which performs so many operations.
func (m Meter) Time(name string, operations int, do func()) Measure {
	startCPU, start := cpuTime(), time.Now()
	do()
	result := Measure{Name: name, Operations: operations, CPU: cpuTime() - startCPU, Wall: time.Since(start), PeakRSS: peakRSS()}
	stats := settledHeap()
	result.Heap, result.PeakHeap = int64(stats.HeapAlloc)-m.baseHeap, int64(stats.HeapSys)
	return result
}

func settledHeap() (stats runtime.MemStats) {
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return stats
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	Check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// peakRSS reads Linux's own figure. That of getrusage includes the parent's.
func peakRSS() (bytes int64) {
	_, rest, _ := strings.Cut(string(Must(os.ReadFile("/proc/self/status"))), "VmHWM:")
	Must(fmt.Sscan(rest, &bytes))
	return bytes << 10
}
