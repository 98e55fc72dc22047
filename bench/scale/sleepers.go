package main

import (
	"context"
	"flag"
	"time"

	"github.com/durajet/durajet/bench/internal/figures"
	"github.com/durajet/durajet/bench/internal/rig"
	"github.com/durajet/durajet/bench/internal/scenario"
	"github.com/durajet/durajet/internal/load"
)

func sleepers(ctx context.Context) {
	count := flag.Int("count", 1_000_000, "sleeping instances")
	sleep := flag.Duration("sleep", 24*time.Hour, "how long they sleep")
	settle := flag.Duration("settle", time.Minute, "rest before memory is read; CPU is measured over as long as --duration after it")
	duration := flag.Duration("duration", 10*time.Second, "how long seq5 and the short timers run, before and after")
	inFlight := flag.Int("in-flight", 512, "of seq5")
	timerCount := flag.Int("timers", 2000, "short timers")
	parseFlags()
	seq5 := load.Workload{Kind: load.Seq5, Size: *inFlight, Duration: *duration}
	timers := load.Workload{Kind: load.Timers, Size: *timerCount, Duration: *duration}

	scenario.WithHub(ctx, func(h *scenario.Hub) {
		r := newReport()
		defer r.Print()
		timersBefore, seq5Before := h.Run(ctx, timers), h.Run(ctx, seq5)
		r.note("put to sleep per second", h.PutToSleep(ctx, *count, *sleep))
		rig.Say("resting for %v", *settle+*duration)
		rig.Sleep(ctx, *settle)
		rested := h.Orchestrator.Usage()
		r.judge("orchestrator MB", rested.RSS, figures.AtMost(150))
		r.judge("NATS MB", h.NATS.Usage().RSS, figures.AtMost(1000))
		rig.Sleep(ctx, *duration)
		r.judge("idle orchestrator, % of a core", 100*(h.Orchestrator.Usage().CPUSeconds-rested.CPUSeconds)/duration.Seconds(), figures.AtMost(2))
		r.note("history and timers, stored MB", h.StoredMB(ctx, "HISTORY", "TIMERS"))
		r.change("short timers p99 ms", timersBefore.P99Ms, h.Run(ctx, timers).P99Ms, figures.AtMost(1.25))
		r.change("seq5 per second", seq5Before.PerSecond, h.Run(ctx, seq5).PerSecond, figures.AtLeast(0.8))
		r.judge("restart until a timer fires, s", restartUntilTimer(ctx, h).Seconds(), figures.AtMost(5))
		h.PrintLookups(ctx, *count)
	})
}

// restartUntilTimer kills the orchestrator, lets a timer come due, and times a new one until the step after it.
func restartUntilTimer(ctx context.Context, h *scenario.Hub) time.Duration {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	due, input := time.Now().Add(2*time.Second), load.NewMessage()
	input.Due = due.UnixNano()
	wait := rig.Must(h.Engine().Start(ctx, load.Timer, input))
	rig.Sleep(ctx, time.Until(due)/4) // the timer is stored after the start is answered
	h.Orchestrator.Kill()
	rig.Sleep(ctx, time.Until(due))
	restarted := time.Now()
	h.Orchestrator = h.Start(context.WithoutCancel(ctx), "orchestrator")
	return time.Unix(0, rig.Must(wait()).At).Sub(restarted)
}
