// Package figures is the record of a comparison, and the measures that are read from it.
package figures

import (
	"slices"
	"strings"
	"time"

	"github.com/durajet/durajet/internal/load"
)

// The engines.
const (
	Durajet     = "durajet"
	DBOS        = "dbos"
	GoWorkflows = "go-workflows"
	DurableTask = "durabletask-go"
	// Yardstick is an outside command whose rate stands beside seq5's.
	Yardstick = "yardstick"
)

// Record is everything that a comparison measured.
type Record struct {
	Began    time.Time `json:"began"`
	CPU      string    `json:"cpu"`
	Cores    int       `json:"cores"`
	Go       string    `json:"go"`
	GOGC     int       `json:"gogc"`
	Replicas int       `json:"replicas"`
	Rounds   int       `json:"rounds"`
	Runs     []Run     `json:"runs"`
}

// Run is one workload on one engine in one round.
type Run struct {
	Engine string `json:"engine"`
	Round  int    `json:"round"`
	// Sized is the workload with its size, such as "seq5-local:64".
	Sized string `json:"sized"`
	load.Result
}

// Median returns the median of a figure over the rounds, if the engine ran the workload.
func (r *Record) Median(engine, sized string, figure func(load.Result) float64) (_ float64, ran bool) {
	var values []float64
	for _, run := range r.Runs {
		if run.Engine == engine && run.Sized == sized {
			values = append(values, figure(run.Result))
		}
	}
	if len(values) == 0 {
		return 0, false
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2, true
}

// The figures of a result.
func PerSecond(r load.Result) float64 { return r.PerSecond }
func P50(r load.Result) float64       { return r.P50Ms }
func P99(r load.Result) float64       { return r.P99Ms }
func Max(r load.Result) float64       { return r.MaxMs }

// Measure is a figure by which engines are compared.
type Measure struct {
	Title, Unit string
	// Workloads are those of which the best counts.
	Workloads     []string
	Figure        func(load.Result) float64
	LowerIsBetter bool
}

// The measures.
var (
	Seq5At512 = &Measure{"seq5, 512 in flight", "workflows/s", []string{"seq5:512"}, PerSecond, false}
	Seq5At64  = &Measure{"seq5, 64 in flight", "workflows/s", []string{"seq5:64"}, PerSecond, false}
	Seq5Alone = &Measure{"seq5 alone, p50", "ms", []string{"seq5:1"}, P50, true}
	Fan100    = &Measure{"fan100", "activities/s", []string{"fan100:8"}, PerSecond, false}
	Retry3    = &Measure{"retry3, best of 512 and 2,048", "workflows/s", []string{"retry3:512", "retry3:2048"}, PerSecond, false}
	Timers    = &Measure{"timers, p99 lateness", "ms", []string{"timers:2000"}, P99, true}
	Burst     = &Measure{"burst of 5,000", "ms", []string{"burst:5000"}, Max, true}

	Measures = []*Measure{Seq5At512, Seq5At64, Seq5Alone, Fan100, Retry3, Timers, Burst}
)

// Local is the name of a sized workload with local activities.
func Local(sized string) string { return strings.Replace(sized, ":", "-local:", 1) }

// Of returns an engine's best median, if it ran any of the workloads.
func (m *Measure) Of(r *Record, engine string, local bool) (best float64, ran bool) {
	for _, sized := range m.Workloads {
		if local {
			sized = Local(sized)
		}
		if value, ok := r.Median(engine, sized, m.Figure); ok && (!ran || value < best == m.LowerIsBetter) {
			best, ran = value, true
		}
	}
	return best, ran
}
