package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/durajet/durajet/bench/internal/figures"
	"github.com/durajet/durajet/internal/load"
)

// target bounds Durajet's figure divided by another engine's.
type target struct {
	measure *figures.Measure
	local   bool
	against string
	bound   figures.Bound
}

const dispatched, local = false, true

// targets are by the number of NATS servers.
var targets = map[int][]target{
	1: {
		{figures.Seq5At512, dispatched, figures.DBOS, figures.AtLeast(3.5)},
		{figures.Seq5At512, dispatched, figures.Yardstick, figures.AtLeast(0.7)},
		{figures.Seq5At512, local, figures.DBOS, figures.AtLeast(7.5)},
		{figures.Seq5At512, local, figures.Yardstick, figures.AtLeast(0.6)},
		{figures.Seq5At64, dispatched, figures.GoWorkflows, figures.AtLeast(2)},
		{figures.Seq5At64, local, figures.DBOS, figures.AtLeast(3)},
		{figures.Seq5Alone, dispatched, figures.GoWorkflows, figures.AtMost(1.0 / 2)},
		{figures.Seq5Alone, local, figures.DBOS, figures.AtMost(1.0 / 2)},
		{figures.Fan100, dispatched, figures.GoWorkflows, figures.AtLeast(4)},
		{figures.Fan100, local, figures.GoWorkflows, figures.AtLeast(8)},
		{figures.Retry3, dispatched, figures.GoWorkflows, figures.AtLeast(4)},
		{figures.Retry3, local, figures.DBOS, figures.AtLeast(2)},
		{figures.Timers, dispatched, figures.GoWorkflows, figures.AtMost(1.0 / 5)},
		{figures.Timers, local, figures.DBOS, figures.AtMost(1)},
		{figures.Burst, dispatched, figures.GoWorkflows, figures.AtMost(1.0 / 6)},
		{figures.Burst, local, figures.DBOS, figures.AtMost(1.0 / 2)},
	},
	3: {{figures.Seq5At512, dispatched, figures.Yardstick, figures.AtLeast(0.7)}},
}

// printTargets shows the targets for which both sides ran.
func printTargets(record *figures.Record) {
	table := figures.NewTable("measure", "activities", "durajet", "against", "", "ratio", "target", "")
	shown := false
	for _, t := range targets[record.Replicas] {
		ours, weRan := t.measure.Of(record, figures.Durajet, t.local)
		theirs, theyRan := t.measure.Of(record, t.against, t.local && t.against == figures.Yardstick)
		if weRan && theyRan {
			shown = true
			activities := map[bool]string{dispatched: "dispatched", local: "local"}[t.local]
			table.Row(t.measure.Title+" ("+t.measure.Unit+")", activities, ours, t.against, theirs, ours/theirs, t.bound, t.bound.Verdict(ours/theirs))
		}
	}
	if shown {
		table.Print()
	}
}

func printMedians(record *figures.Record) {
	table := figures.NewTable("workload", "engine", "median per second", "p50 ms", "p99 ms", "max ms")
	defer table.Print()
	runs := slices.DeleteFunc(slices.Clone(record.Runs), func(run figures.Run) bool { return run.Round > 1 })
	firstRun := func(of figures.Run) int {
		bare := func(run figures.Run) string { return strings.Replace(run.Sized, "-local", "", 1) }
		return slices.IndexFunc(record.Runs, func(run figures.Run) bool { return bare(run) == bare(of) })
	}
	slices.SortStableFunc(runs, func(a, b figures.Run) int { return cmp.Compare(firstRun(a), firstRun(b)) })
	for _, run := range runs {
		median := func(figure func(load.Result) float64) string {
			if value, _ := record.Median(run.Engine, run.Sized, figure); value != 0 {
				return figures.Number(value)
			}
			return "-"
		}
		table.Row(run.Sized, run.Engine, median(figures.PerSecond)+" "+run.Unit, median(figures.P50), median(figures.P99), median(figures.Max))
	}
}
