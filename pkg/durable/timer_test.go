package durable_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/events"
)

const day = 24 * time.Hour

func TestSleepLastsExactlyAsLongAsAsked(t *testing.T) {
	for _, d := range []time.Duration{-time.Hour, 0, 500 * time.Millisecond, 44 * day, 3653 * day} {
		_, run := start(t, func(ctx *durable.Context) (string, error) {
			began := ctx.Now()
			err := ctx.Sleep(d)
			return ctx.Now().Sub(began).String(), err
		})

		assert.Equal(t, max(d, 0).String(), run.Output())
	}
}

func TestSleepUntilTakesAnyInstantInAnyZone(t *testing.T) {
	for want, at := range map[string]time.Time{
		"2030-01-08T00:00:00Z": time.Date(2030, 1, 8, 9, 0, 0, 0, time.FixedZone("Tokyo", 9*3600)),
		"2030-01-07T12:00:00Z": {},
		"9999-12-31T23:59:59Z": time.Date(20000, 1, 1, 0, 0, 0, 0, time.UTC),
	} {
		_, run := start(t, func(ctx *durable.Context) (string, error) {
			err := ctx.SleepUntil(at)
			return ctx.Now().Format(time.RFC3339), err
		})

		assert.Equal(t, want, run.Output())
	}
}

// The clock never runs backwards, and after a timer it shows at least the fire time.
func TestClockIgnoresAWallClockThatRunsBehind(t *testing.T) {
	hub, run := start(t, func(ctx *durable.Context) (string, error) {
		_, _ = ping.Wait(ctx)
		afterEvent := ctx.Now().Sub(epoch)
		err := ctx.Sleep(time.Minute)
		return fmt.Sprint(afterEvent, ctx.Now().Sub(epoch)), err
	})

	hub.Jump(-day)
	run.RaiseJSON("ping", "")

	assert.Equal(t, "0s 1m0s", run.Output())
}

func TestCancelledTimerIsRecordedRemovedAndWakesNothing(t *testing.T) {
	hub, run := start(t, func(ctx *durable.Context) (string, error) {
		timer := ctx.After(time.Hour)
		_, _ = ping.Wait(ctx)
		timer.Cancel()
		timer.Cancel()
		_, err := pong.Wait(ctx)
		return fmt.Sprint(timer.Await(ctx)), err
	})
	require.Equal(t, 1, hub.Timers())

	run.RaiseJSON("ping", "")
	assert.Zero(t, hub.Timers())
	hub.Advance(day)
	run.RaiseJSON("pong", "")

	assert.Equal(t, "cancelled", run.Output())
	assert.Equal(t, []string{"ExecutionStarted", "TimerCreated", "EventRaised", "TimerCancelled", "EventRaised", "ExecutionCompleted"}, run.Types())
}

func TestCancelAfterTheFiringDoesNothing(t *testing.T) {
	_, run := start(t, func(ctx *durable.Context) (string, error) {
		timer := ctx.After(time.Second)
		_ = timer.Await(ctx)
		timer.Cancel()
		return "fired", timer.Await(ctx)
	})

	assert.Equal(t, "fired", run.Output())
	assert.Empty(t, run.Recorded(events.TimerCancelled))
}

func TestRecordedFireTimeWinsOverEditedCode(t *testing.T) {
	hub, run := start(t, sleeping(time.Hour))

	hub.Deploy(build(sleeping(time.Second))...)

	assert.Equal(t, "woke", run.Output())
	assert.Equal(t, time.Hour, hub.Elapsed())
}

func leavingATimer(ctx *durable.Context) (string, error) {
	ctx.After(time.Hour)
	return "done", nil
}

// Meanwhile the instance is Running, and its status names the timer.
func TestOwnPendingTimerHoldsCompletionUntilItFires(t *testing.T) {
	hub, run := start(t, leavingATimer)

	waits := requirePhase(t, events.Running, run).WaitingOn

	require.Len(t, waits, 1)
	assert.Equal(t, "timer 2, due 2030-01-07T13:00:00Z", waits[0].Summary)
	assert.Equal(t, "done", run.Output())
	assert.Equal(t, time.Hour, hub.Elapsed())
}

func TestCancelReleasesAResultThatATimerHolds(t *testing.T) {
	hub, run := start(t, leavingATimer)

	run.Cancel()

	requirePhase(t, events.Completed, run)
	assert.Zero(t, hub.Timers())
}

func TestNothingRunsOrRetriesWhileATimerHoldsTheResult(t *testing.T) {
	_, run := start(t, func(ctx *durable.Context) (string, error) {
		flaky.WithRetry(everySecond).Start(ctx, 9)
		durable.Go(ctx, func(ctx *durable.Context) (string, error) {
			_ = ctx.Sleep(time.Hour)
			return echo.Call(ctx, "too late")
		})
		return "done", ctx.Sleep(time.Second / 2)
	})

	assert.Equal(t, "done", run.Output())
	assert.Len(t, run.Recorded(events.TaskScheduled), 1)
}

func TestActivitiesChildrenAndTheLibrarysTimersHoldNothing(t *testing.T) {
	timed := everySecond
	timed.AttemptTimeout = time.Hour
	hub, run := start(t, func(ctx *durable.Context) (string, error) {
		held.Start(ctx, 0)
		flaky.WithRetry(everySecond).Start(ctx, 9)
		child.WithRetry(timed).Start(ctx, 0)
		return ping.Wait(ctx)
	}, bind(child, sleeping(day)))
	require.Equal(t, 3, hub.Timers())

	run.RaiseJSON("ping", "")

	requirePhase(t, events.Completed, run)
	assert.Zero(t, hub.Timers())
	assert.True(t, lastHeld(hub).Cancelled())
}

func TestFailureTerminationAndContinueAsNewWaitForNoTimer(t *testing.T) {
	hub := newHub(t, subject.Bind(func(ctx *durable.Context, runs int) (string, error) {
		ctx.After(time.Hour)
		switch runs {
		case 0:
			return subject.ContinueAsNew(1)
		case 1:
			return "", errBusy
		}
		return "held", nil
	}))

	requirePhase(t, events.Failed, durabletest.Start(hub, subject, 0))
	run := durabletest.Start(hub, subject, 2)
	run.Terminate("")

	requirePhase(t, events.Terminated, run)
	assert.Zero(t, hub.Timers())
}

func TestRaceGoesToTheOutcomeRecordedFirst(t *testing.T) {
	body := func(ctx *durable.Context) (string, error) {
		deadline, event := ctx.After(time.Second), ping.Next(ctx)
		_, _ = pong.Wait(ctx) // by now both are done
		first, _ := durable.First(ctx, deadline, event)
		again, err := durable.First(ctx, event, deadline)
		return fmt.Sprint(first == event, again == event), err
	}

	hub, run := start(t, body)
	run.RaiseJSON("ping", "")
	hub.Advance(time.Second)
	run.RaiseJSON("pong", "")
	assert.Equal(t, "true true", run.Output())

	hub, run = start(t, body)
	hub.Advance(time.Second)
	run.RaiseJSON("ping", "")
	run.RaiseJSON("pong", "")
	assert.Equal(t, "false false", run.Output())
}
