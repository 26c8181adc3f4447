package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"
)

// compare lets aether and its peer take turns, after one round to warm up, and reports their medians and the ratio.
func compare(b *testing.B, ours, peers func()) {
	ours()
	peers()
	var times [2][]time.Duration
	for b.Loop() {
		for i, do := range []func(){ours, peers} {
			started := time.Now()
			do()
			times[i] = append(times[i], time.Since(started))
		}
	}
	median := func(all []time.Duration) float64 {
		return slices.Sorted(slices.Values(all))[len(all)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times[0]), "aether-ms")
	b.ReportMetric(median(times[1]), "peer-ms")
	b.ReportMetric(median(times[0])/median(times[1]), "ratio")
}

var highWater = regexp.MustCompile(`VmHWM:\s+(\d+)`)

// peakMemory follows a process to its end, and returns the most that it held itself, in MB.
func peakMemory(p *process) (peak float64) {
	for ; ; time.Sleep(20 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
		match := highWater.FindSubmatch(status)
		if match == nil {
			return peak
		}
		kilobytes, _ := strconv.ParseFloat(string(match[1]), 64)
		peak = kilobytes / 1000
	}
}

// The peer of sixteen tasks is one.
func BenchmarkPlan(b *testing.B) {
	w := newWorld(b, "native", passingCheck)
	peak := 0.0
	sleepers := func(count int) func() {
		return func() {
			var tasks []string
			for i := range count {
				tasks = append(tasks, task(fmt.Sprint("t", i), fmt.Sprint("sleep 5; touch t", i), fmt.Sprintf("scope = 't%d'", i)))
			}
			p := w.start(append([]string{"run", "--jobs", "16"}, w.plan(tasks...)...)...)
			peak = max(peak, peakMemory(p))
			w.expect(p.wait(), 0, " verified on ")
		}
	}
	compare(b, sleepers(16), sleepers(1))
	b.ReportMetric(peak, "peak-MB")
}
