package client_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/worker"
)

// stop is Cancel or Terminate, and how it ends an instance.
type stop struct {
	send  func(*client.Client, context.Context, string, string) (client.Receipt, error)
	phase events.Phase
	err   error
}

func forEachStop(t *testing.T, test func(*testing.T, stop)) {
	t.Helper()
	for name, s := range map[string]stop{
		"cancel":    {(*client.Client).Cancel, events.Cancelled, durable.ErrCancelled},
		"terminate": {(*client.Client).Terminate, events.Terminated, durable.ErrTerminated},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

func (s stop) apply(e *testenv.Env, id string) {
	e.T.Helper()
	_, err := s.send(e.Client, e.Ctx, id, "no longer needed")
	require.NoError(e.T, err)
}

func TestStoppingReachesChildrenAndTheirRunningActivities(t *testing.T) {
	t.Parallel()
	forEachStop(t, func(t *testing.T, s stop) {
		hang := newHanging()
		defer close(hang.release)
		parent, child := durable.NewOrchestration[string, string]("parent"), durable.NewOrchestration[string, string]("child")
		e := served(t, hang.binding(), child.Bind(hang.Call), parent.Bind(func(ctx *durable.Context, _ string) (string, error) {
			_, err := durable.All(ctx, hang.Start(ctx, ""), hang.Local().Start(ctx, ""), child.WithID("child").Start(ctx, ""))
			return "", err
		}))
		run := testenv.Start(e, parent, "")
		for range 3 {
			receive(e, "the activities run", hang.started)
		}
		s.apply(e, run.ID)
		for range 3 {
			receive(e, "the activities are cancelled", hang.cancelled)
		}
		_, err := run.Result(e.Ctx)
		require.ErrorIs(t, err, s.err)
		assert.Equal(t, s.phase, waitFor(e, run.ID).Phase)
		assert.Equal(t, s.phase, waitFor(e, "child").Phase)
	})
}

func TestStoppingWorksOnAPendingInstance(t *testing.T) {
	t.Parallel()
	forEachStop(t, func(t *testing.T, s stop) {
		e := testenv.New(t)
		testenv.Start(e, collect, 0, client.WithID("client"))
		publish(e, "start.collect.bare", "0")
		s.apply(e, "client")
		s.apply(e, "bare")
		startOrchestrator(e)
		assert.Equal(t, s.phase, waitFor(e, "client").Phase)
		assert.Equal(t, s.phase, waitFor(e, "bare").Phase)
	})
}

func TestStoppingAnUnknownOrFinishedInstanceIsRefused(t *testing.T) {
	t.Parallel()
	forEachStop(t, func(t *testing.T, s stop) {
		e := served(t)
		_, err := testenv.Call(e, echo, "", client.WithID("over"))
		require.NoError(t, err)
		_, err = s.send(e.Client, e.Ctx, "over", "")
		require.ErrorIs(t, err, client.ErrFinished)
		_, err = s.send(e.Client, e.Ctx, "nobody", "")
		require.ErrorIs(t, err, client.ErrNotFound)
		assert.Equal(t, events.Completed, statusOf(e, "over").Phase)
	})
}

func TestAQueuedTaskOfAStoppedInstanceNeverStarts(t *testing.T) {
	t.Parallel()
	forEachStop(t, func(t *testing.T, s stop) {
		step, flow := durable.NewActivity[string, string]("step"), durable.NewOrchestration[string, string]("flow")
		e := served(t, flow.Bind(step.Call))
		s.apply(e, testenv.Start(e, flow, "stopped").ID)
		testenv.Start(e, flow, "behind it")

		// This worker is too new to have heard of the cancellation, and the task is still fresh.
		ran := make(chan string, 2)
		e.Worker(worker.Config{Concurrency: 1}, step.Bind(func(_ context.Context, text string) (string, error) {
			ran <- text
			return text, nil
		}))
		assert.Equal(t, "behind it", receive(e, "a task runs", ran))
	})
}

func TestOnlyCancelLetsTheCodeCleanUp(t *testing.T) {
	t.Parallel()
	forEachStop(t, func(t *testing.T, s stop) {
		undo, flow := durable.NewActivity[int, int]("undo"), durable.NewOrchestration[int, int]("flow")
		e := served(t, undo.Bind(func(context.Context, int) (int, error) { return 0, nil }), flow.Bind(func(ctx *durable.Context, _ int) (int, error) {
			err := ctx.Sleep(time.Hour)
			_, undoErr := undo.Call(ctx.Detached(), 0)
			return 0, errors.Join(err, undoErr)
		}))
		run := testenv.Start(e, flow, 0)
		s.apply(e, run.ID)
		assert.Equal(t, s.phase, waitFor(e, run.ID).Phase)
		assert.Equal(t, s.phase == events.Cancelled, len(testenv.OfType(e.History(run.ID), events.TaskCompleted)) == 1)
	})
}

func TestABlockedInstanceIsTerminatedAtOnceAndCancelledOnceItsCodeRuns(t *testing.T) {
	t.Parallel()
	later := durable.NewOrchestration[int, int]("later")
	e := testenv.New(t)
	oldBuild := startOrchestrator(e)
	for _, id := range []string{"terminated", "cancelled"} {
		testenv.Start(e, later, 0, client.WithID(id))
		require.Equal(t, events.Blocked, waitFor(e, id).Phase)
	}
	publish(e, "terminate.terminated", "wrong build\n")
	e.UntilRecorded("terminated", events.ExecutionTerminated, 1)
	assert.EqualError(t, statusOf(e, "terminated").Error, "terminated: wrong build")
	_, err := e.Client.Cancel(e.Ctx, "cancelled", "")
	require.NoError(t, err)
	assert.Equal(t, events.Blocked, statusOf(e, "cancelled").Phase)

	oldBuild.Stop()
	startOrchestrator(e, later.Bind(func(ctx *durable.Context, _ int) (int, error) { return add.Wait(ctx) }))
	e.UntilRecorded("cancelled", events.ExecutionCancelled, 1)
}

// The activity's context is cancelled, and its late result changes nothing.
func TestAFallbackComesBackWhileTheActivityHangs(t *testing.T) {
	t.Parallel()
	hang, flow := newHanging(), durable.NewOrchestration[string, string]("flow")
	e := testenv.New(t)
	hangs := e.Worker(worker.Config{}, hang.binding())
	startOrchestrator(e, flow.Bind(func(ctx *durable.Context, _ string) (string, error) {
		slow := hang.Start(ctx, "late")
		if _, err := note.Wait(ctx); err != nil { // so that the deadline cannot come before the activity runs
			return "", err
		}
		if won, _ := durable.First(ctx, slow, ctx.After(100*time.Millisecond)); won == slow {
			return slow.Await(ctx)
		}
		return "fallback", nil
	}))
	run := testenv.Start(e, flow, "")
	receive(e, "the activity runs", hang.started)
	raise(e, run.ID, note, "")
	assert.Equal(t, "fallback", resultOf(e, flow, run.ID))
	receive(e, "the activity is cancelled", hang.cancelled)

	before := e.History(run.ID)
	close(hang.release)
	hangs.Stop() // returns once the late result is dealt with
	assert.Equal(t, before, e.History(run.ID))
}

func TestAfterCancelAwaitGivesTheRealOutcome(t *testing.T) {
	t.Parallel()
	hang, flow := newHanging(), durable.NewOrchestration[string, string]("flow")
	close(hang.release)
	e := served(t, hang.binding(), flow.Bind(func(ctx *durable.Context, _ string) (string, error) {
		charge := hang.Start(ctx, "charged all the same")
		if _, err := note.Wait(ctx); err != nil {
			return "", err
		}
		charge.Cancel()
		return charge.Await(ctx)
	}))
	run := testenv.Start(e, flow, "")
	receive(e, "the activity runs", hang.started)
	raise(e, run.ID, note, "")
	assert.Equal(t, "charged all the same", resultOf(e, flow, run.ID))
	assert.Len(t, hang.cancelled, 1)
}
