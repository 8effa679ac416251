package work

import (
	"fmt"
	"net"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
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
	// Received counts the bytes from the server.
	Received int64
	// Requests counts those sent to it.
	Requests int64
	// Median and Tail are the latency of events at the 50th and 99th percentile.
	Median, Tail time.Duration
	// Binary and Modules describe a built program.
	Binary, Modules int64
}

// Meter measures the process it runs in.
type Meter struct{ baseHeap int64 }

// NewMeter notes the heap before any work.
func NewMeter() Meter { return Meter{int64(settledHeap().HeapAlloc)} }

// Time measures do, which performs so many operations.
func (m Meter) Time(name string, operations int, do func()) Measure {
	startCPU, start, startBytes := cpuTime(), time.Now(), received.Load()
	do()
	result := Measure{Name: name, Operations: operations, CPU: cpuTime() - startCPU, Wall: time.Since(start), PeakRSS: peakRSS()}
	result.Received = received.Load() - startBytes
	stats := settledHeap()
	result.Heap, result.PeakHeap = int64(stats.HeapAlloc)-m.baseHeap, int64(stats.HeapSys)
	return result
}

var received atomic.Int64

type countedConn struct{ net.Conn }

func (c countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	received.Add(int64(n))
	return n, err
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
