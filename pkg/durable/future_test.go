package durable_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/events"
)

func TestBranchesTakeTurnsWhereTheyWait(t *testing.T) {
	hub, run := start(t, func(ctx *durable.Context) (string, error) {
		var trace []string
		ticker := func(name string, every time.Duration) *durable.Future[string] {
			return durable.Go(ctx, func(ctx *durable.Context) (string, error) {
				for range 2 {
					_ = ctx.Sleep(every)
					trace = append(trace, name)
				}
				return name, nil
			})
		}
		names, err := durable.All(ctx, ticker("slow", 3*time.Second), ticker("fast", 2*time.Second))
		return fmt.Sprint(names, trace), err
	})

	assert.Equal(t, "[slow fast] [fast slow fast slow]", run.Output())
	assert.Equal(t, 6*time.Second, hub.Elapsed())
}

func TestAllWaitsForEveryFutureAndJoinsTheErrors(t *testing.T) {
	_, run := start(t, func(ctx *durable.Context) (string, error) {
		values, err := durable.All(ctx, flaky.Start(ctx, 1), flaky.WithRetry(everySecond).Start(ctx, 2), flaky.Start(ctx, 1))
		return fmt.Sprintf("%q %d", values, strings.Count(err.Error(), "busy")), nil
	})

	assert.Equal(t, `["" "ok" ""] 2`, run.Output())
}

func TestFirstCancelsNothing(t *testing.T) {
	hub, run := start(t, func(ctx *durable.Context) (string, error) {
		loser := held.Start(ctx, 0)
		_, _ = durable.First(ctx, loser, ctx.After(time.Second))
		if loser.Done() {
			return "done too early", nil
		}
		return loser.Await(ctx)
	})
	hub.Advance(time.Second)
	assert.False(t, lastHeld(hub).Cancelled())

	lastHeld(hub).Complete("late")

	assert.Equal(t, "late", run.Output())
}

func TestFirstOfNothingIsAnError(t *testing.T) {
	_, run := start(t, func(ctx *durable.Context) (string, error) {
		_, err := durable.First(ctx)
		return "", err
	})

	assert.ErrorContains(t, run.Status().Error, "needs something to wait for")
}

func TestAwaitAfterCancelGivesTheRunningAttemptsRealOutcome(t *testing.T) {
	body := func(ctx *durable.Context) (string, error) {
		call := held.WithRetry(everySecond).Start(ctx, 0)
		call.Cancel()
		return call.Await(ctx)
	}

	hub, run := start(t, body)
	assert.True(t, lastHeld(hub).Cancelled())
	lastHeld(hub).Complete("it went through")
	assert.Equal(t, "it went through", run.Output())

	hub, run = start(t, body)
	lastHeld(hub).Fail(errBusy)
	assert.ErrorIs(t, callError(t, run), durable.ErrCancelled)
	assert.Len(t, run.Recorded(events.TaskScheduled), 1)
}

func TestCancellingABranchReachesWhatItStartedAndNothingElse(t *testing.T) {
	hub, run := start(t, func(ctx *durable.Context) (string, error) {
		other := durable.Go(ctx, sleeping(time.Hour))
		branch := durable.Go(ctx, func(ctx *durable.Context) (string, error) {
			held.Start(ctx, 0)
			return durable.Go(ctx, sleeping(day)).Await(ctx)
		})
		_ = ctx.Sleep(time.Second)
		branch.Cancel()
		_, cancelled := branch.Await(ctx)
		text, err := other.Await(ctx)
		return fmt.Sprint(cancelled, " ", text), err
	})

	hub.Advance(time.Second)

	assert.True(t, lastHeld(hub).Cancelled())
	assert.Equal(t, "cancelled woke", run.Output())
	assert.Equal(t, time.Hour, hub.Elapsed())
}

func TestCancelledInstanceCleansUpThroughDetached(t *testing.T) {
	hub, run := start(t, func(ctx *durable.Context) (string, error) {
		_, err := held.Call(ctx, 0)
		_, refused := echo.Call(ctx, "never scheduled")
		_, cleanup := flaky.WithRetry(everySecond).Call(ctx.Detached(), 1)
		return "", errors.Join(err, refused, cleanup)
	})

	run.Cancel()
	requirePhase(t, events.Running, run)
	assert.True(t, lastHeld(hub).Cancelled())

	assert.Equal(t, events.Cancelled, run.Wait().Phase)
	assert.Len(t, run.Recorded(events.TaskScheduled), 3)
	assert.Len(t, durabletest.Calls(hub, flaky), 2)
}

func TestDeadlineThatACancellationEndedDoesNotWin(t *testing.T) {
	_, run := start(t, func(ctx *durable.Context) (string, error) {
		won, err := durable.First(ctx, ctx.After(time.Hour), ping.Next(ctx))
		return fmt.Sprint(won, err), nil
	})

	run.Cancel()

	assert.Equal(t, "<nil> cancelled", run.Output())
}

func TestCancellationSurvivesContinueAsNew(t *testing.T) {
	hub := newHub(t, subject.Bind(func(ctx *durable.Context, runs int) (string, error) {
		if err := ctx.Sleep(time.Hour); runs > 0 {
			return "", err
		}
		return subject.ContinueAsNew(1)
	}))
	run := durabletest.Start(hub, subject, 0)

	run.Cancel()

	requirePhase(t, events.Cancelled, run)
	assert.Equal(t, 2, run.Runs())
}

func TestTerminateRecordsNothingFromTheCode(t *testing.T) {
	hub, run := start(t, func(ctx *durable.Context) (string, error) {
		defer func() { echo.Start(ctx.Detached(), "cleanup") }()
		return held.Call(ctx, 0)
	})

	run.Terminate("by hand")

	_, err := run.Result()
	assert.ErrorIs(t, err, durable.ErrTerminated)
	assert.EqualError(t, err, "terminated: by hand")
	assert.Equal(t, []string{"ExecutionStarted", "TaskScheduled", "ExecutionTerminated"}, run.Types())
	assert.True(t, lastHeld(hub).Cancelled())
}
