package orchestrator_test

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/worker"
)

func TestATaskThatWasRecordedAndNotSentIsSentByTheNextOwner(t *testing.T) {
	r, runs := newRig(t), new(atomic.Int32)
	first := r.Orchestrator(small, basics(runs)...)
	r.Worker(worker.Config{}, basics(runs)...)
	unjam := r.jam(r.hub.Tasks)
	r.publish("start.one-step.a", "41")
	r.UntilRecorded("a", events.TaskScheduled, 1)
	first.Crash()
	require.Zero(t, r.count(r.hub.Tasks, ">"))
	unjam()

	r.Orchestrator(small, basics(runs)...)
	require.Equal(t, 42, result(r, client.Attach(r.Client, oneStep, "a")))
	require.EqualValues(t, 1, runs.Load())
}

func TestAnOwnerKeepsTryingToSendWhatItRecorded(t *testing.T) {
	r, runs := newRig(t), new(atomic.Int32)
	r.Orchestrator(small, basics(runs)...)
	r.Worker(worker.Config{}, basics(runs)...)
	unjam := r.jam(r.hub.Tasks)
	r.publish("start.one-step.a", "41")
	r.UntilRecorded("a", events.TaskScheduled, 1)
	require.Equal(t, "rested", result(r, testenv.Start(r.Env, nap, 50*time.Millisecond)), "others go on meanwhile")
	unjam()
	require.Equal(t, 42, result(r, client.Attach(r.Client, oneStep, "a")))
	require.EqualValues(t, 1, runs.Load())
}

func TestAFinishedChildStillReportsToItsParentAfterACrash(t *testing.T) {
	r := newRig(t)
	parent := durable.NewOrchestration[int, string]("parent")
	bindings := basics(new(atomic.Int32), parent.Bind(func(ctx *durable.Context, _ int) (string, error) {
		return nap.WithID("child").Call(ctx, 2*time.Second)
	}))
	first := r.Orchestrator(small, bindings...)
	run := testenv.Start(r.Env, parent, 0)
	r.UntilRecorded("child", events.TimerCreated, 1)
	unjam := r.jam(r.hub.Inbox)
	r.UntilRecorded("child", events.ExecutionCompleted, 1)
	first.Crash()
	unjam()
	require.Empty(t, testenv.OfType(r.History(run.ID), events.ChildCompleted))

	r.Orchestrator(small, bindings...)
	require.Equal(t, "rested", result(r, run))
}

func TestAnOwnerConfirmsTheHeadBeforeItRefusesOrGrants(t *testing.T) {
	r := newRig(t)
	r.Orchestrator(small, basics(new(atomic.Int32))...)

	testenv.Start(r.Env, collect, 1, client.WithID("reused"))
	r.appendAsRival("reused", events.Terminated, &events.Event{Type: events.ExecutionTerminated})
	_, err := client.Start(r.Ctx, r.Client, collect, 0, client.WithID("reused"), client.WithReuse())
	require.NoError(t, err, "the owner's memory says that the id is running, and the history that it has ended")

	testenv.Start(r.Env, oneStep, 1, client.WithID("claimed"))
	task := r.UntilRecorded("claimed", events.TaskScheduled, 1)[0]
	claim := func() attempt.Answer {
		body, err := json.Marshal(attempt.Claim{Instance: "claimed", Task: task.ID(), Worker: "w", Copy: 1})
		require.NoError(t, err)
		owner := r.hub.OfPartition(hub.Owner, hub.PartitionOf("claimed", small.Partitions))
		answer, err := r.Conn.RequestWithContext(r.Ctx, owner+"."+attempt.ClaimToken, body)
		require.NoError(t, err)
		return attempt.Answer(answer.Data)
	}
	require.Equal(t, attempt.Granted, claim())
	r.appendAsRival("claimed", events.Running, &events.Event{Type: events.TaskFailed, Data: events.Data{Ref: task.Position}})
	require.Equal(t, attempt.Closed, claim())
}

func TestARefusedTurnIsDecidedAgainFromTheStoredHistory(t *testing.T) {
	r := newRig(t)
	r.Orchestrator(small, basics(new(atomic.Int32))...)
	run := testenv.Start(r.Env, collect, 2)
	r.appendAsRival(run.ID, events.Running, &events.Event{Type: events.EventRaised, Data: events.Data{Name: "number", Input: []byte("1")}})
	r.raise(run.ID, 2)
	require.Equal(t, []int{1, 2}, result(r, run))
}

func TestARunningTaskThatIsSentAgainRunsOnce(t *testing.T) {
	r, runs, finish := newRig(t), new(atomic.Int32), make(chan struct{})
	bindings := []durable.Binding{
		oneStep.Bind(step.Call),
		step.Bind(func(_ context.Context, n int) (int, error) { runs.Add(1); <-finish; return n + 1, nil }),
	}
	first := r.Orchestrator(small, bindings...)
	r.Worker(worker.Config{Concurrency: 1}, bindings...)
	r.Worker(worker.Config{Concurrency: 1}, bindings...)
	run := testenv.Start(r.Env, oneStep, 1)
	r.Until("the task runs", func() bool { return runs.Load() == 1 })
	first.Crash()

	r.Orchestrator(small, bindings...)
	r.raise(run.ID, 0) // any turn of a new owner sends the open task again
	r.Until("the second copy is acknowledged unrun", func() bool {
		consumer, err := r.hub.Tasks.Consumer(r.Ctx, "step")
		require.NoError(t, err)
		info := consumer.CachedInfo()
		return info.Delivered.Stream >= 2 && info.NumAckPending == 1 && info.NumPending == 0 || runs.Load() > 1
	})
	close(finish)
	require.Equal(t, 2, result(r, run))
	require.EqualValues(t, 1, runs.Load())
}

func TestAnEvictedInstanceSendsNothingTwice(t *testing.T) {
	r, runs := newRig(t), new(atomic.Int32)
	config := small
	config.CacheBytes = 1
	r.Orchestrator(config, basics(runs)...)
	var started []*client.Run[int]
	for n := range 30 {
		started = append(started, testenv.Start(r.Env, oneStep, n))
	}
	for _, run := range started {
		r.raise(run.ID, 0)
	}
	require.Equal(t, len(started), r.count(r.hub.Tasks, ">"))
	r.Worker(worker.Config{}, basics(runs)...)
	for n, run := range started {
		require.Equal(t, n+1, result(r, run))
	}
	require.EqualValues(t, len(started), runs.Load())
}
