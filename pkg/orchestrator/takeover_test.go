package orchestrator_test

import (
	"context"
	"strconv"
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
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/worker"
)

func TestEventsArriveOnceAndInOrderThroughTakeovers(t *testing.T) {
	const count = 600
	r, bindings := newRig(t), basics(new(atomic.Int32))
	owner := r.Orchestrator(small, bindings...)
	run := testenv.Start(r.Env, collect, count, client.WithID("c"))
	for n := range count {
		r.publish("raise.c.number", strconv.Itoa(n))
		if n%150 == 149 {
			owner.Crash()
			r.rewind()
			owner = r.Orchestrator(small, bindings...)
		}
	}
	require.Equal(t, upTo(count), result(r, run))
	rejected, err := r.Client.Rejected(r.Ctx, 0)
	require.NoError(t, err)
	require.Empty(t, rejected)
}

func TestReplicasSharePartitionsAndHandThemOverWithoutRepeatingWork(t *testing.T) {
	const count = 300
	r, runs := newRig(t), new(atomic.Int32)
	chain := durable.NewOrchestration[int, int]("chain")
	bindings := basics(runs, chain.Bind(func(ctx *durable.Context, n int) (_ int, err error) {
		for _, activity := range []durable.Activity[int, int]{step, step.Local(), step} {
			if n, err = activity.Call(ctx, n); err != nil {
				return 0, err
			}
		}
		return n, ctx.Sleep(20 * time.Millisecond)
	}))
	owners := func() map[string]bool {
		owners := map[string]bool{}
		for _, lease := range r.table().Leases[:small.Partitions] {
			owners[lease.Owner] = true
		}
		return owners
	}
	r.Worker(worker.Config{}, bindings...)
	old := r.Orchestrator(small, bindings...)
	var started []*client.Run[int]
	for n := range count {
		started = append(started, testenv.Start(r.Env, chain, n))
		if n%100 == 50 {
			next := r.Orchestrator(small, bindings...)
			r.Until("each replica owns a partition", func() bool { return len(owners()) == 2 && !owners()[""] })
			old.Stop()
			old = next
		}
	}
	for n, run := range started {
		require.Equal(t, n+3, result(r, run))
	}
	require.EqualValues(t, 3*count, runs.Load())
}

func TestALocalStepComesBackAfterACrash(t *testing.T) {
	for name, pastTheHold := range map[string]bool{"while its cause is held": false, "once it is pinned": true} {
		t.Run(name, func(t *testing.T) {
			r, runs := newRig(t), new(atomic.Int32)
			bindings := []durable.Binding{
				oneStep.Bind(step.Local().Call),
				step.Bind(func(ctx context.Context, n int) (int, error) {
					if runs.Add(1) == 1 {
						<-ctx.Done()
						return 0, ctx.Err()
					}
					return n + 1, nil
				}),
			}
			first := r.Orchestrator(small, bindings...)
			run := testenv.Start(r.Env, oneStep, 1)
			r.Until("the step runs", func() bool { return runs.Load() == 1 })
			if pastTheHold {
				partition := hub.PartitionOf(run.ID, small.Partitions)
				r.Until("the start is acknowledged", func() bool { return r.table().Leases[partition].Cursor > 0 })
			}
			first.Crash()
			r.Orchestrator(small, bindings...)
			require.Equal(t, 2, result(r, run))
			require.Len(t, testenv.OfType(r.History(run.ID), events.TaskScheduled), 1, "a crash spends no attempt")
		})
	}
}

func TestALongLocalStepRunsOnceThroughAHandover(t *testing.T) {
	r, runs, finish := newRig(t), new(atomic.Int32), make(chan struct{})
	bindings := []durable.Binding{
		oneStep.Bind(step.Local().Call),
		step.Bind(func(_ context.Context, n int) (int, error) { runs.Add(1); <-finish; return n + 1, nil }),
	}
	config := small
	config.DrainTimeout = testenv.Patience
	first := r.Orchestrator(config, bindings...)
	run := testenv.Start(r.Env, oneStep, 1)
	r.Until("the step runs", func() bool { return runs.Load() == 1 })
	go first.Stop()
	r.Orchestrator(config, bindings...)
	r.untilPast(time.Now().Add(6 * time.Second)) // longer than a lease
	close(finish)
	require.Equal(t, 2, result(r, run))
	require.EqualValues(t, 1, runs.Load())
}

func TestAfterAnOutageARaceGoesToWhatWasStoredFirst(t *testing.T) {
	r, finish := newRig(t), make(chan struct{})
	race := durable.NewOrchestration[bool, string]("race")
	bindings := []durable.Binding{
		step.Bind(func(_ context.Context, n int) (int, error) { <-finish; return n, nil }),
		race.Bind(func(ctx *durable.Context, withTask bool) (string, error) {
			deadline, rival := ctx.After(6*time.Second), number.Next(ctx)
			defer deadline.Cancel()
			if withTask {
				rival = step.Start(ctx, 0)
			}
			if won, err := durable.First(ctx, deadline, rival); won == deadline || err != nil {
				return "deadline", err
			}
			return "in time", nil
		}),
	}
	first := r.Orchestrator(small, bindings...)
	r.Worker(worker.Config{}, bindings...)
	early, late := testenv.Start(r.Env, race, false), testenv.Start(r.Env, race, false)
	task := testenv.Start(r.Env, race, true)
	first.Crash()

	backlog := make([]*nats.Msg, 500) // for the overdue timers to overtake
	for i := range backlog {
		backlog[i] = &nats.Msg{Subject: r.hub.Of(hub.Raise, early.ID, "noise")}
	}
	_, err := r.hub.Intake.Write(r.Ctx, backlog...)
	require.NoError(t, err)
	r.publish("raise."+early.ID+".number", "1")
	close(finish)
	r.Until("the result is stored", func() bool { return r.count(r.hub.Intake, "result.>") == 1 })
	require.True(t, time.Now().Before(r.UntilRecorded(early.ID, events.TimerCreated, 1)[0].FireAt), "the machine was too slow for this test")
	r.untilPast(r.UntilRecorded(task.ID, events.TimerCreated, 1)[0].FireAt)
	r.publish("raise."+late.ID+".number", "1")

	r.Orchestrator(small, bindings...)
	require.Equal(t, "in time", result(r, early))
	require.Equal(t, "in time", result(r, task))
	require.Equal(t, "deadline", result(r, late))
}

func TestWorkGoesOnAfterTheServerRestarts(t *testing.T) {
	r, runs := newRig(t), new(atomic.Int32)
	r.Orchestrator(small, basics(runs)...)
	r.Worker(worker.Config{}, basics(runs)...)
	sleeper := testenv.Start(r.Env, nap, time.Second)
	r.StopServer()
	r.StartServer()
	require.Equal(t, "rested", result(r, sleeper))
	require.Equal(t, 2, result(r, testenv.Start(r.Env, oneStep, 1)))
}

func TestAnotherPartitionCountIsRefused(t *testing.T) {
	r := newRig(t)
	err := orchestrator.Config{Hub: testenv.Hub, Partitions: 5}.Run(r.Ctx, r.Conn, basics(nil)...)
	require.ErrorContains(t, err, "has 2 partitions, not 5")
}

func TestABriefTimerComesBackAfterACrash(t *testing.T) {
	r := newRig(t)
	ticker := durable.NewOrchestration[int, int]("ticker")
	binding := ticker.Bind(func(ctx *durable.Context, ticks int) (_ int, err error) {
		for i := 0; i < ticks && err == nil; i++ {
			err = ctx.Sleep(300 * time.Millisecond)
		}
		return ticks, err
	})
	owner := r.Orchestrator(small, binding)
	run := testenv.Start(r.Env, ticker, 12)
	for _, created := range []int{1, 9} { // while its start is held, and once it is pinned
		r.UntilRecorded(run.ID, events.TimerCreated, created)
		require.Zero(t, r.storedTimers())
		owner.Crash()
		owner = r.Orchestrator(small, binding)
	}
	require.Equal(t, 12, result(r, run))
	history := r.History(run.ID)
	for _, fired := range testenv.OfType(history, events.TimerFired) {
		require.False(t, fired.Time.Before(history[fired.Ref-1].FireAt))
	}
	require.Len(t, testenv.OfType(history, events.TimerFired), 12)
}

func TestATerminateDoesNotReachALaterStart(t *testing.T) {
	r, bindings := newRig(t), basics(new(atomic.Int32))
	first := r.Orchestrator(small, bindings...)
	testenv.Start(r.Env, collect, 1, client.WithID("restarted"))
	_, err := r.Client.Terminate(r.Ctx, "new", "")
	require.ErrorIs(t, err, client.ErrNotFound)
	fresh := testenv.Start(r.Env, collect, 1, client.WithID("new"))
	first.Stop()
	table := r.table()
	table.Leases[small.Partitions].Cursor = 0 // the router forwards that terminate again
	require.NoError(t, r.hub.WriteTable(r.Ctx, table))

	_, err = r.Client.Terminate(r.Ctx, "restarted", "")
	require.NoError(t, err)
	restarted := testenv.Start(r.Env, collect, 1, client.WithID("restarted"), client.WithReuse())
	r.Orchestrator(small, bindings...)
	for _, run := range []*client.Run[[]int]{fresh, restarted} {
		r.raise(run.ID, 7)
		require.Equal(t, []int{7}, result(r, run))
	}
}
