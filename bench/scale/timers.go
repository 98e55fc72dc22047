package main

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"time"

	"github.com/durajet/durajet/bench/internal/figures"
	"github.com/durajet/durajet/bench/internal/rig"
	"github.com/durajet/durajet/bench/internal/scenario"
	"github.com/durajet/durajet/internal/load"
	"github.com/durajet/durajet/pkg/client"
)

// burst fails if a timer is early, or does not fire.
func burst(ctx context.Context) {
	count := flag.Int("count", 100_000, "timers due at one instant")
	parseFlags()
	scenario.WithHub(ctx, func(h *scenario.Hub) {
		result := h.Run(ctx, load.Workload{Kind: load.Burst, Size: *count})
		r := newReport()
		defer r.Print()
		r.note("fired", float64(result.Count))
		r.note("the first, ms late", result.MinMs)
		r.note("the last, ms late", result.MaxMs)
		r.note("orchestrator peak MB", h.Orchestrator.Usage().PeakRSS)
		r.note("worker peak MB", h.Worker.Usage().PeakRSS)
		r.note("NATS peak MB", h.NATS.Usage().PeakRSS)
	})
}

// steady has instances that each sleep again and again. Their pace is fixed beforehand, so an engine that
// falls behind gets later and later, and no less work.
func steady(ctx context.Context) {
	rate := flag.Int("rate", 2000, "timers a second")
	every := flag.Duration("sleep", 200*time.Millisecond, "length of each timer")
	duration := flag.Duration("duration", time.Minute, "how long timers keep coming due")
	dispatched := flag.Bool("dispatched", false, "run the step after each timer on the worker, not locally")
	parseFlags()
	instances, beats := max(1, int(float64(*rate)*every.Seconds())), max(1, int(*duration / *every))

	scenario.WithHub(ctx, func(h *scenario.Hub) {
		ctx, cancel := context.WithTimeout(ctx, 5**duration+time.Minute)
		defer cancel()
		rig.Say("%d instances sleep %d times each", instances, beats)
		first, lateness := time.Now().Add(2*time.Second), make([][]time.Duration, instances)
		runs := make([]*client.Run[[]time.Duration], instances)
		rig.Check(load.Each(ctx, instances, instances, func(ctx context.Context, i int) (err error) {
			offset := *every * time.Duration(i) / time.Duration(instances)
			beat := scenario.Beat{First: first.Add(offset), Every: *every, Count: beats, Local: !*dispatched}
			runs[i], err = client.Start(ctx, h.Client, scenario.Metronome, beat)
			return err
		}))
		if time.Now().After(first) {
			rig.Check(load.ErrNotAsleep)
		}
		rig.Sleep(ctx, time.Until(first)+*duration) // waiting clients would poll
		for i, run := range runs {
			if lateness[i] = rig.Must(run.Result(ctx)); len(lateness[i]) != beats || slices.Min(lateness[i]) < 0 {
				rig.Check(fmt.Errorf("a timer of %s was early or is missing: %v", run.ID, lateness[i]))
			}
		}
		result := load.Summarize(slices.Concat(lateness...), *duration)
		r := newReport()
		defer r.Print()
		r.note("timers due per second", result.PerSecond)
		r.note("p50 ms late", result.P50Ms)
		r.judge("p99 ms late", result.P99Ms, figures.AtMost(25))
		r.note("max ms late", result.MaxMs)
	})
}
