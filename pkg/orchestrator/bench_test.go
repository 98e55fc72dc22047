package orchestrator_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// BenchmarkColdReplay loads and replays a history of 5,000 steps, a turn each.
func BenchmarkColdReplay(b *testing.B) {
	const steps = 5000
	long := durable.NewOrchestration[int, int]("long")
	bindings := basics(new(atomic.Int32), long.Bind(func(ctx *durable.Context, n int) (_ int, err error) {
		for n < steps && err == nil {
			n, err = step.Local().Call(ctx, n)
		}
		return number.Wait(ctx)
	}))
	env := testenv.Serve(b, bindings...)
	run := testenv.Start(env, long, 0)
	env.UntilRecorded(run.ID, events.TaskCompleted, steps)
	h, err := hub.Open(env.Ctx, env.Conn, testenv.Hub, hub.Options{})
	require.NoError(b, err)
	registry, err := durable.NewRegistry(env.Log, bindings...)
	require.NoError(b, err)
	for b.Loop() {
		stored, err := history.Load(env.Ctx, h, run.ID)
		require.NoError(b, err)
		machine := replay.Resume(replay.Options{Catalog: registry}, stored.State, stored.Events)
		machine.Step(machine.Clock, &events.Event{Type: events.EventRaised, Data: events.Data{Name: "number"}})
		require.Equal(b, events.Completed, machine.Phase())
	}
	b.ReportMetric(2*steps*float64(b.N)/b.Elapsed().Seconds(), "events/s")
}

// BenchmarkLargePayload passes 500 KB through a start, a dispatched activity and a result.
func BenchmarkLargePayload(b *testing.B) {
	echo, relay := durable.NewActivity[string, string]("echo"), durable.NewOrchestration[string, string]("relay")
	env := testenv.Serve(b, relay.Bind(echo.Call), echo.Bind(func(_ context.Context, text string) (string, error) { return text, nil }))
	payload := strings.Repeat("x", 500_000)
	for b.Loop() {
		out, err := testenv.Call(env, relay, payload)
		require.NoError(b, err)
		require.Len(b, out, len(payload))
	}
}
