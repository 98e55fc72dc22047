package main

import (
	"context"
	"flag"
	"fmt"
	"strconv"
	"time"

	"github.com/durajet/durajet/bench/internal/figures"
	"github.com/durajet/durajet/bench/internal/rig"
	"github.com/durajet/durajet/bench/internal/scenario"
	"github.com/durajet/durajet/internal/load"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

func workers(ctx context.Context) {
	count := flag.Int("workers", 8, "workers to hold against one")
	concurrency := flag.Int("concurrency", 8, "of each worker")
	stepTime := flag.Duration("step", 50*time.Millisecond, "how long an activity takes")
	duration := flag.Duration("duration", 10*time.Second, "of each of the two runs")
	parseFlags()
	plan, flags := scenario.Plan{Steps: 5, StepTime: *stepTime}, []string{"--concurrency", strconv.Itoa(*concurrency)}

	scenario.WithHub(ctx, func(h *scenario.Hub) {
		rate := func(workers int) float64 {
			rig.Say("running with workers: %d", workers)
			inFlight := 3 * workers * *concurrency // so that a task is waiting whenever a worker has room
			result := rig.Must(load.Loop(ctx, inFlight, *duration, func(ctx context.Context) error { return h.Call(ctx, plan) }))
			return result.PerSecond * float64(plan.Steps)
		}
		one := rate(1)
		for range *count - 1 {
			h.Start(ctx, "worker", flags...)
		}
		r := newReport()
		defer r.Print()
		r.change("activities per second", one, rate(*count), figures.AtLeast(float64(*count)*7/8))
	}, flags...)
}

// backlog makes its tasks slow, so that they stay queued and leave the processor to the other activity.
func backlog(ctx context.Context) {
	count := flag.Int("count", 100_000, "tasks queued for one activity")
	stepTime := flag.Duration("step", 10*time.Second, "how long each of them takes")
	duration := flag.Duration("duration", 5*time.Second, "of each run of seq5")
	inFlight := flag.Int("in-flight", 512, "of seq5, for its rate")
	parseFlags()
	const tasksPerInstance = 100

	scenario.WithHub(ctx, func(h *scenario.Hub) {
		alone, busy := load.Workload{Kind: load.Seq5, Size: 1, Duration: *duration}, load.Workload{Kind: load.Seq5, Size: *inFlight, Duration: *duration}
		busyBefore, aloneBefore := h.Run(ctx, busy), h.Run(ctx, alone)

		rig.Say("queueing %d tasks", *count)
		ids := make([]string, (*count+tasksPerInstance-1)/tasksPerInstance)
		rig.Check(load.Each(ctx, len(ids), 16, func(ctx context.Context, i int) error {
			ids[i] = "backlog-" + strconv.Itoa(i)
			_, err := client.Start(ctx, h.Client, scenario.Job, scenario.Plan{Fan: tasksPerInstance, StepTime: *stepTime}, client.WithID(ids[i]))
			return err
		}))
		rig.Sleep(ctx, *duration) // tasks are stored after their start is answered
		busyAfter, aloneAfter := h.Run(ctx, busy), h.Run(ctx, alone)

		open := openTasks(ctx, h, ids)
		if open < *count/2 {
			rig.Check(fmt.Errorf("only %d tasks were left at the end: give a longer --step", open))
		}
		r := newReport()
		defer r.Print()
		r.note("tasks still open at the end", float64(open))
		r.change("seq5 alone, p50 ms", aloneBefore.P50Ms, aloneAfter.P50Ms, figures.AtMost(1.25))
		r.change("seq5 per second", busyBefore.PerSecond, busyAfter.PerSecond, figures.AtLeast(0.8))
	})
}

func openTasks(ctx context.Context, h *scenario.Hub, ids []string) int {
	counts := map[events.Type]int{}
	for _, id := range ids {
		for _, event := range rig.Must(h.Client.History(ctx, id)) {
			counts[event.Type]++
		}
	}
	return counts[events.TaskScheduled] - counts[events.TaskCompleted] - counts[events.TaskFailed]
}
