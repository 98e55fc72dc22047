package load

import (
	"fmt"
	"slices"
	"time"
)

// Result is what a workload measured.
type Result struct {
	Workload string `json:"workload"`
	InFlight int    `json:"inFlight,omitzero"`
	// Count is how many results were checked.
	Count   int     `json:"count"`
	Seconds float64 `json:"seconds"`

	PerSecond float64 `json:"perSecond"`
	// Unit is what PerSecond counts.
	Unit string `json:"unit"`

	MinMs float64 `json:"minMs"`
	P50Ms float64 `json:"p50Ms"`
	P99Ms float64 `json:"p99Ms"`
	MaxMs float64 `json:"maxMs"`
	// Latency says what the times in milliseconds measure.
	Latency string `json:"latency"`
}

// Summarize sums up samples that were taken over elapsed. It sorts them, and needs at least one.
func Summarize(samples []time.Duration, elapsed time.Duration) Result {
	slices.Sort(samples)
	quantile := func(q float64) float64 {
		return float64(samples[int(q*float64(len(samples)-1)+0.5)]) / float64(time.Millisecond)
	}
	return Result{
		Count: len(samples), Seconds: elapsed.Seconds(), PerSecond: float64(len(samples)) / elapsed.Seconds(),
		MinMs: quantile(0), P50Ms: quantile(0.5), P99Ms: quantile(0.99), MaxMs: quantile(1),
	}
}

// String gives the figures on one line.
func (r Result) String() string {
	return fmt.Sprintf("%.0f %s/s, p50 %.1f ms, p99 %.1f ms, max %.1f ms", r.PerSecond, r.Unit, r.P50Ms, r.P99Ms, r.MaxMs)
}
