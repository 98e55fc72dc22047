package durable_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
)

// napping returns when its timer fired.
func napping(d time.Duration) code {
	return func(ctx *durable.Context) (string, error) {
		err := ctx.Timer("nap", d).Await(ctx)
		return ctx.Now().Sub(epoch).String(), err
	}
}

func TestResetWhileAwaitedKeepsTheWaiterWaiting(t *testing.T) {
	hub, run := start(t, func(ctx *durable.Context) (string, error) {
		idle := ctx.Timer("idle", time.Hour)
		durable.Go(ctx, func(ctx *durable.Context) (string, error) {
			for {
				if _, err := ping.Wait(ctx); err != nil {
					return "", err
				}
				idle.Reset(ctx, time.Hour)
			}
		})
		err := idle.Await(ctx)
		return idle.FireAt().Sub(epoch).String(), err
	})
	for range 3 {
		hub.Advance(59 * time.Minute)
		durabletest.Raise(run, ping, "")
		require.Equal(t, 1, hub.Timers())
	}
	run.MoveTimer("idle", epoch.Add(9*time.Hour))

	assert.Equal(t, "3h57m0s", run.Output())
	assert.Equal(t, 9*time.Hour, hub.Elapsed())
}

func TestResetRevivesATimerThatFiredOrWasCancelled(t *testing.T) {
	hub, run := start(t, func(ctx *durable.Context) (string, error) {
		timer := ctx.Timer("nap", time.Hour)
		fired := timer.Await(ctx)
		timer.Reset(ctx, time.Hour)
		pending := !timer.Done()
		timer.Cancel()
		cancelled := timer.Await(ctx)
		timer.Reset(ctx, time.Hour)
		revoked := timer.Await(ctx)
		timer.Reset(ctx, time.Hour)
		return fmt.Sprint(fired, pending, errors.Is(cancelled, durable.ErrCancelled), errors.Is(revoked, durable.ErrCancelled), timer.Await(ctx)), nil
	})
	hub.Advance(90 * time.Minute)
	run.CancelTimer("nap")

	assert.Equal(t, "<nil> true true true <nil>", run.Output())
	assert.Equal(t, 150*time.Minute, hub.Elapsed())
}

func TestCancellationReachesARevivedTimer(t *testing.T) {
	hub, run := start(t, func(ctx *durable.Context) (string, error) {
		timer := ctx.After(0)
		_ = timer.Await(ctx)
		timer.Reset(ctx, time.Hour)
		_ = timer.Await(ctx.Detached())
		timer.Reset(ctx, time.Hour)
		return "", timer.Await(ctx.Detached())
	})
	run.Cancel()
	requirePhase(t, events.Cancelled, run)
	assert.Zero(t, hub.Timers())
}

func TestAMovedTimerFiresOnlyAtItsLastTime(t *testing.T) {
	const brief = 100 * time.Millisecond
	for name, times := range map[string][]time.Duration{
		"later": {time.Hour, 2 * time.Hour}, "earlier": {time.Hour, time.Minute},
		"brief to long": {brief, time.Hour}, "long to brief": {time.Hour, brief},
		"and back": {brief, time.Hour, 2 * brief}, "to where it was": {time.Hour, time.Minute, time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			hub, run := start(t, napping(times[0]))
			for _, to := range times[1:] {
				run.MoveTimer("nap", epoch.Add(to))
				hub.Deploy(build(napping(times[0]))...)
				require.Equal(t, 1, hub.Timers())
			}
			assert.Equal(t, times[len(times)-1].String(), run.Output())
			assert.Len(t, run.Recorded(events.TimerFired), 1)
		})
	}
}

func TestTheTimersOfASuspendedOrBlockedInstanceCanBeReached(t *testing.T) {
	twoNaps := func(ctx *durable.Context) (string, error) {
		a, b, c := ctx.Timer("a", time.Hour), ctx.Timer("b", time.Hour), ctx.Timer("c", time.Hour)
		return fmt.Sprint(a.Await(ctx), errors.Is(b.Await(ctx), durable.ErrCancelled), c.Await(ctx), ctx.Now().Sub(epoch)), nil
	}
	for _, phase := range []events.Phase{events.Suspended, events.Blocked} {
		hub, run := start(t, twoNaps)
		if phase == events.Suspended {
			run.Suspend()
		} else {
			hub.Deploy(build(calling(held, everySecond, 0))...)
		}
		run.FireTimer("a")
		run.CancelTimer("b")
		run.MoveTimer("c", epoch.Add(3*time.Hour))
		hub.Advance(2 * time.Hour)
		requirePhase(t, phase, run)

		if hub.Deploy(build(twoNaps)...); phase == events.Suspended {
			run.Resume()
		}
		assert.Equal(t, "<nil> true <nil> 3h0m0s", run.Output())
	}
}

func TestAScheduledStartCanBeMovedFiredAndCancelled(t *testing.T) {
	hub := newHub(t, build(napping(0))...)
	later := durabletest.WithStartAt(epoch.Add(time.Hour))
	moved, fired, cancelled := durabletest.Start(hub, subject, 0, later), durabletest.Start(hub, subject, 0, later), durabletest.Start(hub, subject, 0, later)
	moved.MoveTimer("start:scheduled", epoch.Add(2*time.Hour))
	fired.FireTimer("start:scheduled")
	cancelled.CancelTimer("start:scheduled")

	assert.Equal(t, "0s", fired.Output())
	assert.Equal(t, "2h0m0s", moved.Output())
	requirePhase(t, events.Cancelled, cancelled)
}

func TestAChildsTimeoutCanBeFiredOrLifted(t *testing.T) {
	policy := retry.Policy{FirstInterval: time.Second, MaxAttempts: 2, AttemptTimeout: time.Hour}
	_, run := start(t, func(ctx *durable.Context) (string, error) { return child.WithRetry(policy).Call(ctx, 0) }, bind(child, napping(5*time.Hour)))
	run.FireTimer("timeout:child")
	run.FireTimer("retry:child")
	run.CancelTimer("timeout:child")

	assert.Equal(t, "5h0m0s", run.Output())
	assert.Len(t, run.Recorded(events.ChildCreated), 2)
}

func TestRenamingATimerDoesNotBlock(t *testing.T) {
	hub, run := start(t, sleeping(time.Hour))
	hub.Deploy(build(napping(time.Minute))...)
	assert.Equal(t, "1h0m0s", run.Output())
}
