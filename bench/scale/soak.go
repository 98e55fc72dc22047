package main

import (
	"context"
	"errors"
	"flag"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/bench/internal/figures"
	"github.com/durajet/durajet/bench/internal/rig"
	"github.com/durajet/durajet/bench/internal/scenario"
	"github.com/durajet/durajet/internal/load"
)

var gaugeNames = [...]string{"orchestrator MB", "worker MB", "NATS MB", "inbox MB", "tasks MB", "timers MB"}

// window is seq5's rate over a part of the soak, and the mean of each gauge.
type window struct {
	rate   float64
	gauges [len(gaugeNames)]float64
}

// soak runs retry3 beside seq5, so that timers are stored too. The gauges fill up during the first window,
// so the last is held against the second.
func soak(ctx context.Context) {
	duration := flag.Duration("duration", 10*time.Minute, "of the whole run")
	count := flag.Int("windows", 10, "parts that the run is measured in, at least 3")
	inFlight := flag.Int("in-flight", 512, "of seq5; an eighth as many of retry3 run beside it")
	if parseFlags(); *count < 3 {
		rig.Check(errors.New("--windows must be at least 3"))
	}
	scenario.WithHub(ctx, func(h *scenario.Hub) {
		headings := []any{"window", "seq5 per second"}
		for _, name := range gaugeNames {
			headings = append(headings, name)
		}
		table, r := figures.NewTable(headings...), newReport()
		defer r.Print()
		defer table.Print()
		windows := make([]window, *count)
		for i := range windows {
			windows[i] = soakWindow(ctx, h, *inFlight, *duration/time.Duration(*count))
			row := []any{i + 1, windows[i].rate}
			for _, gauge := range windows[i].gauges {
				row = append(row, gauge)
			}
			table.Row(row...)
			rig.Say("window %d of %d: %.0f workflows/s", i+1, *count, windows[i].rate)
		}
		last := windows[*count-1]
		r.change("seq5 per second", windows[0].rate, last.rate, figures.AtLeast(0.9))
		for i, name := range gaugeNames {
			r.change(name, windows[1].gauges[i], last.gauges[i], figures.AtMost(1.25))
		}
	})
}

func soakWindow(ctx context.Context, h *scenario.Hub, inFlight int, duration time.Duration) (w window) {
	const samples = 47 // a prime, so that they do not keep in step with trimming
	driver := load.Driver{Engine: h.Engine()}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		result, err := driver.Run(ctx, load.Workload{Kind: load.Seq5, Size: inFlight, Duration: duration})
		w.rate = result.PerSecond
		return err
	})
	group.Go(func() error {
		_, err := driver.Run(ctx, load.Workload{Kind: load.Retry3, Size: max(1, inFlight/8), Duration: duration})
		return err
	})
	for sample, began := 1, time.Now(); sample <= samples; sample++ {
		rig.Sleep(ctx, time.Until(began.Add(duration*time.Duration(sample)/(samples+1))))
		for i, gauge := range [len(gaugeNames)]float64{
			h.Orchestrator.Usage().RSS, h.Worker.Usage().RSS, h.NATS.Usage().RSS,
			h.StoredMB(ctx, "INBOX"), h.StoredMB(ctx, "TASKS"), h.StoredMB(ctx, "TIMERS"),
		} {
			w.gauges[i] += gauge / samples
		}
	}
	rig.Check(group.Wait())
	return w
}
