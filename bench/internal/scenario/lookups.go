package scenario

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/durajet/durajet/bench/internal/figures"
	"github.com/durajet/durajet/bench/internal/rig"
	"github.com/durajet/durajet/internal/load"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

const (
	startingAtOnce = 1024
	listLimit      = 50
	lookupTime     = time.Second
)

func sleeperID(i int) string { return "sleeper-" + strconv.Itoa(i) }

// PutToSleep starts count instances that sleep, and returns how many it started each second.
func (h *Hub) PutToSleep(ctx context.Context, count int, sleep time.Duration) float64 {
	began := time.Now()
	rig.Check(load.Each(ctx, count, startingAtOnce, func(ctx context.Context, i int) error {
		if i%50_000 == 0 {
			rig.Say("%d of %d asleep", i, count)
		}
		run, err := client.Start(ctx, h.Client, Job, Plan{Sleep: sleep, Steps: 1}, client.WithID(sleeperID(i)))
		if err == nil && !run.Decided {
			err = fmt.Errorf("no orchestrator has taken up %s", run.ID)
		}
		return err
	}))
	return float64(count) / time.Since(began).Seconds()
}

// PrintLookups times status, history and list among the count instances of PutToSleep.
func (h *Hub) PrintLookups(ctx context.Context, count int) {
	table := figures.NewTable(fmt.Sprintf("among %d sleepers", count), "calls", "p50 ms", "p99 ms")
	defer table.Print()
	measure := func(name string, lookUp func(ctx context.Context, id string) (right bool, _ error)) {
		rig.Say("timing %s", name)
		result := rig.Must(load.Loop(ctx, 1, lookupTime, func(ctx context.Context) error {
			right, err := lookUp(ctx, sleeperID(rand.IntN(count)))
			if err == nil && !right {
				err = fmt.Errorf("%s gave a wrong answer", name)
			}
			return err
		}))
		table.Row(name, result.Count, result.P50Ms, result.P99Ms)
	}
	list := func(filter client.Filter, want int) func(context.Context, string) (bool, error) {
		filter.Limit = listLimit
		return func(ctx context.Context, _ string) (bool, error) {
			statuses, err := h.Client.List(ctx, filter)
			return len(statuses) == want, err
		}
	}
	measure("status", func(ctx context.Context, id string) (bool, error) {
		status, err := h.Client.Status(ctx, id)
		return err == nil && status.ID == id && status.Phase == events.Running, err
	})
	measure("history", func(ctx context.Context, id string) (bool, error) {
		history, err := h.Client.History(ctx, id)
		return len(history) > 0 && history[len(history)-1].Type == events.TimerCreated, err
	})
	measure(fmt.Sprintf("list, the latest %d running", listLimit), list(client.Filter{Status: events.Running}, min(count, listLimit)))
	measure("list, no match", list(client.Filter{Status: events.Failed}, 0))
}
