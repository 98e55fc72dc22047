package worker_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/worker"
)

// work stands for an activity's work.
func work(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func requireNoAttemptSpent(e *testenv.Env, id string) {
	e.T.Helper()
	history := e.History(id)
	require.Len(e.T, testenv.OfType(history, events.TaskScheduled), 1)
	require.Empty(e.T, testenv.OfType(history, events.TaskFailed))
}

func strikesKept(e *testenv.Env) (count int) {
	e.T.Helper()
	require.NoError(e.T, openHub(e).State.Each(e.Ctx, "strikes.>", func(*stream.Msg) error {
		count++
		return nil
	}))
	return count
}

func TestAHealthyTaskThatOutlastsItsLeaseRunsOnce(t *testing.T) {
	t.Parallel()
	e := orchestrated(t, flow.Bind(step.Call))
	var runs atomic.Int32
	for range 2 {
		e.Worker(worker.Config{}, step.Bind(func(ctx context.Context, text string) (string, error) {
			runs.Add(1)
			return text, work(ctx, 5*attempt.Lease/2)
		}))
	}
	assert.Equal(t, "slow", resultOf(e, testenv.Start(e, flow, "slow")))
	assert.EqualValues(t, 1, runs.Load())
}

func TestADeadWorkersTaskMovesAndSpendsNoAttempt(t *testing.T) {
	t.Parallel()
	e, g := orchestrated(t, flow.Bind(step.WithRetry(thrice).Call)), newGate()
	doomed := e.Worker(worker.Config{}, step.Bind(g.pass))
	run := testenv.Start(e, flow, "moved")
	receive(e, "the task runs", g.entered)
	doomed.Crash()

	e.Worker(worker.Config{}, step.Bind(func(ctx context.Context, text string) (string, error) {
		assert.Equal(t, 1, activity.Info(ctx).Number)
		return text, nil
	}))
	assert.Equal(t, "moved", resultOf(e, run))
	requireNoAttemptSpent(e, run.ID)
	untilQueueIsEmpty(e)
	assert.Zero(t, strikesKept(e))
}

func TestDrainFinishesRunningTasksAndTakesNoMore(t *testing.T) {
	t.Parallel()
	e, g := orchestrated(t, flow.Bind(step.Call)), newGate()
	w := e.Worker(worker.Config{DrainTimeout: testenv.Patience}, step.Bind(g.pass))
	run := testenv.Start(e, flow, "running")
	receive(e, "the task runs", g.entered)
	var stopping sync.WaitGroup
	stopping.Go(w.Stop)
	var lastPull time.Time
	e.Until("the worker has stopped asking for tasks", func() bool {
		if lastPull.IsZero() || queueOfStep(e).NumWaiting > 0 {
			lastPull = time.Now()
		}
		return time.Since(lastPull) > time.Second
	})
	testenv.Start(e, flow, "too late")
	close(g.open)
	stopping.Wait()

	assert.Equal(t, "running", resultOf(e, run))
	assert.Empty(t, g.entered)
}

func TestPastTheDrainTimeTasksAreGivenBackAndSpendNoAttempt(t *testing.T) {
	t.Parallel()
	e, g := orchestrated(t, flow.Bind(step.WithRetry(thrice).Call)), newGate()
	w := e.Worker(worker.Config{DrainTimeout: time.Millisecond}, step.Bind(func(ctx context.Context, how string) (string, error) {
		if how == "ignores its context" {
			ctx = t.Context()
		}
		return g.pass(ctx, how)
	}))
	runs := map[string]*client.Run[string]{}
	for _, how := range []string{"heeds its context", "ignores its context"} {
		runs[how] = testenv.Start(e, flow, how)
		receive(e, "the task runs", g.entered)
	}
	w.Stop()

	e.Worker(worker.Config{}, step.Bind(echo))
	for how, run := range runs {
		assert.Equal(t, how, resultOf(e, run))
		requireNoAttemptSpent(e, run.ID)
	}
}

func TestATaskThatEndsBetweenWorkersLeavesNoStrikesBehind(t *testing.T) {
	t.Parallel()
	e, g := orchestrated(t, flow.Bind(step.Call)), newGate()
	w := e.Worker(worker.Config{DrainTimeout: time.Millisecond}, step.Bind(g.pass))
	run := testenv.Start(e, flow, "")
	receive(e, "the task runs", g.entered)
	w.Stop()
	_, err := e.Client.Terminate(e.Ctx, run.ID, "")
	require.NoError(t, err)

	e.Worker(worker.Config{}, step.Bind(g.pass))
	untilQueueIsEmpty(e)
	assert.Zero(t, strikesKept(e))
	assert.Empty(t, g.entered)
}

func TestAResultOutlivesAnOutageOfEveryOrchestrator(t *testing.T) {
	t.Parallel()
	e, g := testenv.New(t), newGate()
	first := e.Orchestrator(orchestrator.Config{}, flow.Bind(step.Call))
	w := e.Worker(worker.Config{}, step.Bind(g.pass))
	run := testenv.Start(e, flow, "kept")
	receive(e, "the task runs", g.entered)
	first.Stop()
	close(g.open)
	untilQueueIsEmpty(e)
	w.Stop()

	e.Orchestrator(orchestrator.Config{}, flow.Bind(step.Call))
	assert.Equal(t, "kept", resultOf(e, run))
}

func TestAWorkerRidesOutAServerRestart(t *testing.T) {
	t.Parallel()
	e, g := orchestrated(t, flow.Bind(step.Call)), newGate()
	e.Worker(worker.Config{}, step.Bind(g.pass))
	run := testenv.Start(e, flow, "before")
	receive(e, "the task runs", g.entered)
	e.StopServer()
	close(g.open)
	e.StartServer()

	assert.Equal(t, "before", resultOf(e, run))
	assert.Equal(t, "after", resultOf(e, testenv.Start(e, flow, "after")))
	assert.Len(t, g.entered, 1, "each task ran once")
}

func TestATaskThatKillsItsWorkerFiveTimesFailsAndItsNeighbourDoesNot(t *testing.T) {
	t.Parallel()
	e := orchestrated(t, flow.Bind(step.WithRetry(thrice).Call))
	killer, neighbour := testenv.Start(e, flow, "killer"), testenv.Start(e, flow, "neighbour")
	ended := make(chan error, 1)
	go func() {
		_, err := killer.Result(e.Ctx)
		ended <- err
	}()

	var neighbourRuns atomic.Int32
	for kills := 0; ; kills++ {
		kill := make(chan struct{}, 1)
		w := e.Worker(worker.Config{DrainTimeout: time.Millisecond}, step.Bind(func(ctx context.Context, who string) (string, error) {
			if who == "neighbour" {
				neighbourRuns.Add(1)
				return who, work(ctx, 2*time.Second)
			}
			_ = work(ctx, 300*time.Millisecond) // long enough for the neighbour to be running too
			kill <- struct{}{}
			return "", work(ctx, testenv.Patience)
		}))
		select {
		case <-kill:
			w.Crash()
		case err := <-ended:
			require.ErrorIs(t, err, durable.ErrKilledWorker)
			assert.Equal(t, 5, kills)
			assert.Equal(t, "neighbour", resultOf(e, neighbour))
			assert.Greater(t, neighbourRuns.Load(), int32(1), "it died with the worker")
			requireNoAttemptSpent(e, neighbour.ID)
			return
		}
	}
}
