// Command wide times many ways of using Durajet, to show which is furthest from the rest: how an instance is
// started, its payload, its steps, children, events and continue-as-new, and status, history and list.
//
//	go run ./wide [--duration 2s] [--in-flight 32] [--instances 100] [--only TEXT]
//
// Each case runs alone for its latency, from the start until the result, and then with several in flight for
// its rate. Unless it says otherwise, it is one dispatched step of 100 bytes, started by the Go client. NATS,
// the orchestrator and the worker are processes with default settings, and inherit GOGC.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"strings"
	"time"

	"github.com/durajet/durajet/bench/internal/figures"
	"github.com/durajet/durajet/bench/internal/rig"
	"github.com/durajet/durajet/bench/internal/scenario"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/load"
	"github.com/durajet/durajet/pkg/client"
)

var (
	duration  = flag.Duration("duration", 2*time.Second, "how long each case runs alone, and again with several in flight")
	inFlight  = flag.Int("in-flight", 32, "instances in flight for the rate")
	instances = flag.Int("instances", 100, "sleeping instances among which status, history and list are timed")
	only      = flag.String("only", "", "run the cases whose names have this `text`; \"lookups\" is status, history and list")
)

type (
	plan   = scenario.Plan
	caller func(context.Context, *scenario.Hub, plan) error
)

func byClient(ctx context.Context, h *scenario.Hub, p plan) error { return h.Call(ctx, p) }

func byPublish(ctx context.Context, h *scenario.Hub, p plan) error {
	id := load.NewMessage().ID
	input, err := json.Marshal(p)
	if err == nil {
		_, err = h.JS.Publish(ctx, scenario.Subjects.Of(hub.Start, scenario.Job.Name(), id), input)
	}
	if err != nil {
		return err
	}
	return p.Check(client.Attach(h.Client, scenario.Job, id).Result(ctx))
}

func byCLI(program string) caller {
	return func(ctx context.Context, h *scenario.Hub, p plan) error {
		input, err := json.Marshal(p)
		if err != nil {
			return err
		}
		output, err := rig.Command(ctx, program, "start", scenario.Job.Name(), string(input),
			"--wait", "--json", "--server", h.URL, "--hub", scenario.HubName).Output()
		if err != nil {
			return fmt.Errorf("durajet start: %w: %s", err, output)
		}
		var status struct{ Output plan }
		err = json.Unmarshal(output, &status)
		return p.Check(status.Output, err)
	}
}

func timeCases(ctx context.Context, h *scenario.Hub, cli string) {
	table := figures.NewTable("case", "alone p50 ms", "p99 ms", fmt.Sprintf("per second, %d in flight", *inFlight), "p99 ms")
	defer table.Print()
	for _, c := range []struct {
		name  string
		call  caller
		plan  plan
		bytes int
	}{
		{"start by the Go client", byClient, plan{Steps: 1}, 100},
		{"start by a bare publish", byPublish, plan{Steps: 1}, 100},
		{"start by the CLI", byCLI(cli), plan{Steps: 1}, 100},
		{"payload of 100 B", byClient, plan{Steps: 1}, 100},
		{"payload of 10 KB", byClient, plan{Steps: 1}, 10_000},
		{"payload of 500 KB", byClient, plan{Steps: 1}, 500_000},
		{"steps: 1", byClient, plan{Steps: 1}, 100},
		{"steps: 5", byClient, plan{Steps: 5}, 100},
		{"steps: 500", byClient, plan{Steps: 500}, 100},
		{"children: 5 of one step", byClient, plan{Children: 5}, 100},
		{"events: 5", byClient, plan{Events: 5}, 100},
		{"continue-as-new: 5 runs of one step", byClient, plan{Steps: 1, Reruns: 4}, 100},
	} {
		if !strings.Contains(c.name, *only) {
			continue
		}
		rig.Say("timing %s", c.name)
		c.plan.Pad = strings.Repeat("x", c.bytes)
		call := func(ctx context.Context) error { return c.call(ctx, h, c.plan) }
		alone, busy := rig.Must(load.Loop(ctx, 1, *duration, call)), rig.Must(load.Loop(ctx, *inFlight, *duration, call))
		table.Row(c.name, alone.P50Ms, alone.P99Ms, busy.PerSecond, busy.P99Ms)
	}
}

func main() {
	flag.Parse()
	rig.Main(func(ctx context.Context) {
		if flag.NArg() > 0 || *inFlight < 1 || *instances < 1 {
			rig.Check(errors.New("bad arguments: see --help"))
		}
		cli := rig.Build(ctx, rig.Durajet, "./cmd/durajet", "durajet")
		scenario.WithHub(ctx, func(h *scenario.Hub) {
			if strings.Contains("lookups", *only) { // first, while the hub holds little else
				h.PutToSleep(ctx, *instances, 24*time.Hour)
				h.PrintLookups(ctx, *instances)
			}
			timeCases(ctx, h, cli)
		})
	})
}
