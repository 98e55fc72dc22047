package orchestrator_test

import (
	"maps"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/worker"
)

// Code that panics, spins or is unknown sends no command, and its instance goes on by itself under a good build.
func TestBadCodeBlocksItsInstanceAloneUntilABuildFits(t *testing.T) {
	subject := durable.NewOrchestration[int, int]("subject")
	// Each build schedules a task before it goes wrong, and that task must not be sent.
	build := func(flaw func(*durable.Context)) durable.Binding {
		return subject.Bind(func(ctx *durable.Context, _ int) (int, error) {
			task := step.Start(ctx, 10)
			flaw(ctx)
			n, _ := number.Wait(ctx)
			stepped, err := task.Await(ctx)
			return n + stepped, err
		})
	}
	hang := make(chan struct{})
	t.Cleanup(func() { close(hang) })
	for reason, bad := range map[string][]durable.Binding{
		"panicked: boom": {build(func(*durable.Context) { panic("boom") })},
		"Goexit":         {build(func(*durable.Context) { runtime.Goexit() })},
		"unknown":        nil,
		"does I/O":       {build(func(*durable.Context) { <-hang })},
		"spins": {build(func(ctx *durable.Context) {
			for until := ctx.Now().Add(time.Second); ctx.Now().Before(until); {
				runtime.Gosched()
			}
		})},
	} {
		t.Run(reason, func(t *testing.T) {
			r, runs, config := newRig(t), new(atomic.Int32), small
			config.TurnTimeout = time.Second
			first := r.Orchestrator(config, basics(runs, bad...)...)
			run := testenv.Start(r.Env, subject, 0)
			require.Contains(t, r.untilPhase(run.ID, events.Blocked).Block.Reason, reason)
			r.raise(run.ID, 5)
			require.Zero(t, r.count(r.hub.Tasks, ">"))

			partition := hub.PartitionOf(run.ID, small.Partitions)
			r.Until("the floor passes its messages", func() bool { return r.table().Leases[partition].Cursor >= 2 })
			require.Equal(t, "rested", result(r, testenv.Start(r.Env, nap, 0)))

			first.Stop()
			r.Worker(worker.Config{}, basics(runs)...)
			r.Orchestrator(small, basics(runs, build(func(*durable.Context) {}))...)
			r.untilPhase(run.ID, events.Completed)
			require.Equal(t, 16, result(r, run))
			require.EqualValues(t, 1, runs.Load())
		})
	}
}

func TestDivergenceShowsWhereAndWhat(t *testing.T) {
	r := newRig(t)
	first := r.Orchestrator(small, oneStep.Bind(step.Call))
	run := testenv.Start(r.Env, oneStep, 0)
	first.Stop()
	r.Orchestrator(small, oneStep.Bind(func(ctx *durable.Context, n int) (int, error) { return n, ctx.Sleep(time.Hour) }))
	r.raise(run.ID, 1)
	block := r.untilPhase(run.ID, events.Blocked).Block
	require.Equal(t, events.Block{Reason: block.Reason, Position: 2, Expected: `TaskScheduled "step"`, Actual: "TimerCreated", Stack: block.Stack}, *block)
	require.Contains(t, block.Stack, "blocked_test.go")
	require.Empty(t, testenv.OfType(r.History(run.ID), events.TimerCreated))
}

func TestAnUnreadableHistoryOrMessageHoldsUpNoOther(t *testing.T) {
	r := newRig(t)
	r.Orchestrator(small, basics(new(atomic.Int32))...)
	_, err := r.hub.History.Write(r.Ctx, &nats.Msg{Subject: r.hub.OfInstance(hub.History, "damaged"), Data: []byte("[{")})
	require.NoError(t, err)
	_, err = client.Raise(r.Ctx, r.Client, "damaged", number, 1)
	require.ErrorContains(t, err, "the history cannot be read")

	sound := testenv.Start(r.Env, collect, 1)
	turn, err := r.hub.History.Last(r.Ctx, r.hub.OfInstance(hub.History, sound.ID))
	require.NoError(t, err)
	header := maps.Clone(turn.Header)
	maps.DeleteFunc(header, func(name string, _ []string) bool { return strings.HasPrefix(name, "Nats-") })
	_, err = r.hub.History.Write(r.Ctx, &nats.Msg{Subject: r.hub.OfInstance(hub.History, "cut-short"), Header: header, Data: turn.Data[:len(turn.Data)/2]})
	require.NoError(t, err)
	_, err = client.Raise(r.Ctx, r.Client, "cut-short", number, 1)
	require.ErrorContains(t, err, "the history cannot be read")

	r.publish("inbox.0", "junk")
	r.publish("inbox.1", `{"type":"durajet.TaskScheduled","instance":"x"}`)
	for range 8 {
		require.Equal(t, "rested", result(r, testenv.Start(r.Env, nap, 0)))
	}
	r.Until("both are kept", func() bool { return r.count(r.hub.Rejected, ">") == 2 })
}
