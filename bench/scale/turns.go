package main

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/durajet/durajet/bench/internal/figures"
	"github.com/durajet/durajet/bench/internal/rig"
	"github.com/durajet/durajet/bench/internal/scenario"
	"github.com/durajet/durajet/internal/load"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

const (
	youngLedgers  = 20
	turnsPerYoung = 10
	spreadSlices  = 64
	fillerBytes   = 250_000
	coldReplays   = 3
)

// turns times a turn as a raise, which returns once the turn that takes the event is stored. After a restart
// that turn includes the replay. The page cache stays warm.
func turns(ctx context.Context) {
	young := flag.Int("young", 20, "events of a short history")
	old := flag.Int("events", 20_000, "events of a long history")
	spreadMB := flag.Int("spread-mb", 2000, "other history between the first and last turns of a second long one")
	parseFlags()
	ctx, cancel := context.WithTimeout(ctx, 30*time.Minute)
	defer cancel()

	scenario.WithHub(ctx, func(h *scenario.Hub) {
		r := newReport()
		defer r.Print()
		rig.Say("growing a history")
		dense := newLedger(ctx, h)
		dense.growTo(ctx, *old)
		var youngTurns, oldTurns []time.Duration
		for range youngLedgers {
			l := newLedger(ctx, h)
			l.growTo(ctx, *young)
			for range turnsPerYoung {
				youngTurns, oldTurns = append(youngTurns, l.add(ctx, 0)), append(oldTurns, dense.add(ctx, 0))
			}
			l.close(ctx)
		}
		r.change(fmt.Sprintf("turn at event %d and at %d, p50 ms", *young, *old), medianMs(youngTurns), medianMs(oldTurns), figures.AtMost(1.5))
		r.judge("cold replay, events per second", dense.coldReplayRate(ctx), figures.AtLeast(200_000))
		dense.close(ctx)

		rig.Say("growing a history among %d MB of others", *spreadMB)
		spread, before := newLedger(ctx, h), h.StoredMB(ctx, "HISTORY")
		filler := scenario.Plan{Pad: strings.Repeat("x", fillerBytes)}
		for slice := 1; slice <= spreadSlices; slice++ {
			for h.StoredMB(ctx, "HISTORY")-before < float64(*spreadMB*slice)/spreadSlices {
				rig.Check(load.Each(ctx, 4, 4, func(ctx context.Context, _ int) error { return h.Call(ctx, filler) }))
			}
			spread.growTo(ctx, *old*slice/spreadSlices)
		}
		name := fmt.Sprintf("the same, spread over %.0f MB", h.StoredMB(ctx, "HISTORY")-before)
		r.judge(name, spread.coldReplayRate(ctx), figures.AtLeast(200_000))
		spread.close(ctx)
	})
}

func medianMs(samples []time.Duration) float64 { return load.Summarize(samples, time.Second).P50Ms }

// ledger is an instance of scenario.Ledger, and how many steps it has been asked for.
type ledger struct {
	hub   *scenario.Hub
	run   *client.Run[int]
	steps int
}

func newLedger(ctx context.Context, h *scenario.Hub) *ledger {
	return &ledger{hub: h, run: rig.Must(client.Start(ctx, h.Client, scenario.Ledger, struct{}{}))}
}

// add raises an event, and returns how long its turn took.
func (l *ledger) add(ctx context.Context, steps int) time.Duration {
	began := time.Now()
	if !rig.Must(client.Raise(ctx, l.hub.Client, l.run.ID, scenario.Add, steps)).Decided {
		rig.Check(fmt.Errorf("no orchestrator has taken the event for %s", l.run.ID))
	}
	l.steps += max(0, steps)
	return time.Since(began)
}

// length waits until the steps are done, and returns the number of events.
func (l *ledger) length(ctx context.Context) int {
	for ; ; rig.Sleep(ctx, 50*time.Millisecond) {
		status := rig.Must(l.hub.Client.Status(ctx, l.run.ID))
		if status.Phase != events.Running {
			rig.Check(fmt.Errorf("%s is %s", l.run.ID, status.Phase))
		}
		if slices.ContainsFunc(status.WaitingOn, func(w events.Wait) bool { return w.Kind == events.WaitEvent }) {
			return status.Events
		}
	}
}

func (l *ledger) growTo(ctx context.Context, length int) {
	const eventsPerStep = 2
	for missing := length - l.length(ctx); missing > 0; missing = length - l.length(ctx) {
		l.add(ctx, missing/eventsPerStep)
	}
}

func (l *ledger) coldReplayRate(ctx context.Context) float64 {
	length, took := l.length(ctx), make([]time.Duration, coldReplays)
	for i := range took {
		rig.Sleep(ctx, 2*time.Second) // so that no message is read again after the restart, which would load the instance
		l.hub.Orchestrator.Kill()
		l.hub.Orchestrator = l.hub.Start(ctx, "orchestrator")
		l.hub.WarmUp(ctx)
		took[i] = l.add(ctx, 0)
	}
	return float64(length) / medianMs(took) * 1000
}

// close ends the instance, and checks that its code remembers every step.
func (l *ledger) close(ctx context.Context) {
	l.add(ctx, -1)
	if steps := rig.Must(l.run.Result(ctx)); steps != l.steps {
		rig.Check(fmt.Errorf("%s ran %d steps, want %d", l.run.ID, steps, l.steps))
	}
}
