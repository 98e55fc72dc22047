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

var (
	hourly  = retry.Policy{FirstInterval: time.Hour, MaxAttempts: 3}
	parking = retry.Policy{FirstInterval: time.Hour, MaxAttempts: 2, Park: true}
)

// desk is an operator in front of an instance that calls held.
type desk struct {
	durabletest.Run[string]
	t   *testing.T
	hub *durabletest.Hub
}

func operate(t *testing.T, body code, more ...durable.Binding) desk {
	t.Helper()
	hub, run := start(t, body, more...)
	return desk{run, t, hub}
}

func (d desk) order(action events.RetryAction) {
	d.t.Helper()
	d.Evict()
	require.NoError(d.t, d.OrderRetries(action))
}

func (d desk) fail() { lastHeld(d.hub).Fail(errBusy) }

func (d desk) expect(state events.RetryState, attempts int) {
	d.t.Helper()
	retries := d.Status().Retries
	require.Len(d.t, retries, 1)
	require.Equal(d.t, state, retries[0].State)
	require.Len(d.t, durabletest.Calls(d.hub, held), attempts)
}

// reach brings the call, which has the policy parking, to a state.
func (d desk) reach(state events.RetryState) (attempts int) {
	d.t.Helper()
	switch d.fail(); state {
	case events.RetryPaused:
		d.order(events.RetryPause)
	case events.RetryRunning:
		d.order(events.RetryNow)
	case events.RetryIsParked:
		d.order(events.RetryNow)
		d.fail()
	default:
	}
	attempts = len(durabletest.Calls(d.hub, held))
	d.expect(state, attempts)
	return attempts
}

func inEachState(t *testing.T, test func(t *testing.T, d desk, state events.RetryState, attempts int)) {
	for _, state := range []events.RetryState{events.RetryRunning, events.RetryWaiting, events.RetryPaused, events.RetryIsParked} {
		t.Run(string(state), func(t *testing.T) {
			d := operate(t, calling(held, parking, 0))
			test(t, d, state, d.reach(state))
		})
	}
}

func TestRetryNowMakesOneAttempt(t *testing.T) {
	inEachState(t, func(t *testing.T, d desk, state events.RetryState, attempts int) {
		if state == events.RetryRunning {
			require.ErrorContains(t, d.OrderRetries(events.RetryNow), "no such call")
			return
		}
		d.order(events.RetryNow)
		d.fail()
		d.expect(events.RetryIsParked, attempts+1)
		assert.Zero(t, d.hub.Timers())
	})
}

func TestASuppliedResultEndsTheCall(t *testing.T) {
	inEachState(t, func(t *testing.T, d desk, state events.RetryState, _ int) {
		require.ErrorIs(t, durabletest.Supply(d, durable.NewActivity[int, int](held.Name()), 7), durable.ErrBadPayload)
		require.NoError(t, durabletest.Supply(d, held, "by hand"))
		assert.Equal(t, "by hand", d.Output())
		assert.Equal(t, state == events.RetryRunning, lastHeld(d.hub).Cancelled())
		assert.Zero(t, d.hub.Timers())
	})
}

func TestGivingUpFailsTheCallAndARewindTriesAgain(t *testing.T) {
	inEachState(t, func(t *testing.T, d desk, _ events.RetryState, attempts int) {
		d.order(events.RetryGiveUp)
		assert.Equal(t, retry.GivenUp, callError(t, d.Run).Stopped)
		require.ErrorIs(t, d.Status().Error, errBusy)
		d.expect(events.RetryOver, attempts)

		require.NoError(t, d.Rewind())
		d.hub.Advance(time.Hour)
		d.fail()
		d.hub.Advance(time.Hour)
		d.expect(events.RetryRunning, attempts+2)
		lastHeld(d.hub).Complete("mended")
		assert.Equal(t, "mended", d.Output())
	})
}

func TestCancellingEndsACallInAnyState(t *testing.T) {
	inEachState(t, func(t *testing.T, d desk, state events.RetryState, _ int) {
		if d.Cancel(); state == events.RetryRunning {
			d.fail()
		}
		requirePhase(t, events.Cancelled, d)
		assert.Zero(t, d.hub.Timers())
	})
}

func TestOrdersReplayWhateverThePolicyBecomes(t *testing.T) {
	noPolicy := func(ctx *durable.Context) (string, error) { return held.Call(ctx, 0) }
	inEachState(t, func(t *testing.T, d desk, _ events.RetryState, _ int) {
		for _, edited := range []code{calling(held, retry.Policy{FirstInterval: time.Second, MaxAttempts: 1, Timeout: time.Second}, 0), noPolicy, calling(held, hourly, 0)} {
			d.hub.Deploy(build(edited)...)
			d.order(events.RetryPause)
			d.order(events.RetryResume)
		}
		d.hub.Advance(time.Hour)
		lastHeld(d.hub).Complete("done")
		assert.Equal(t, "done", d.Output())
	})
}

func TestACallThatADeployGivesAPolicyCanBeReached(t *testing.T) {
	for state, policy := range map[events.RetryState]retry.Policy{events.RetryWaiting: hourly, events.RetryIsParked: {FirstInterval: time.Hour, MaxAttempts: 1, Park: true}} {
		d := operate(t, func(ctx *durable.Context) (string, error) { return held.Call(ctx, 0) })
		d.hub.Deploy(build(calling(held, policy, 0))...)
		d.fail()
		d.expect(state, 1)
		d.order(events.RetryNow)
		d.expect(events.RetryRunning, 2)
	}
}

func TestResumingAParkedCallGivesItAllItsAttempts(t *testing.T) {
	d := operate(t, calling(held, parking, 0))
	d.reach(events.RetryIsParked)
	assert.Equal(t, events.WaitOperator, d.Status().WaitingOn[0].Kind)
	d.order(events.RetryResume)
	d.fail()
	d.hub.Advance(time.Hour)
	d.fail()
	d.expect(events.RetryIsParked, 4)
}

func TestAPermanentErrorIsNotParked(t *testing.T) {
	d := operate(t, calling(held, parking, 0))
	lastHeld(d.hub).Fail(retry.Permanent(errBusy))
	assert.Equal(t, retry.IsPermanent, callError(t, d.Run).Stopped)
}

func TestAPauseStopsThePolicysTimeoutAndWaitsForARunningAttempt(t *testing.T) {
	d := operate(t, calling(held, retry.Policy{FirstInterval: time.Hour, MaxAttempts: 9, Timeout: 90 * time.Minute, Park: true}, 0))
	require.NoError(t, d.OrderPicked(events.RetryPause, events.RetryPick{Activity: held.Name()}))
	d.fail()
	d.hub.Advance(48 * time.Hour)
	d.expect(events.RetryPaused, 1)
	d.order(events.RetryResume)
	d.fail()
	d.expect(events.RetryWaiting, 2)
	d.hub.Advance(time.Hour)
	d.fail()
	d.expect(events.RetryIsParked, 3)

	d.hub.Advance(48 * time.Hour)
	d.order(events.RetryResume)
	d.fail()
	d.expect(events.RetryWaiting, 4)
}

func TestAMovedBackOffKeepsItsTimeThroughAPause(t *testing.T) {
	d := operate(t, calling(held, hourly, 0))
	d.fail()
	d.MoveTimer("retry:held", epoch.Add(5*time.Hour))
	d.order(events.RetryPause)
	d.order(events.RetryResume)
	d.hub.Advance(4 * time.Hour)
	d.expect(events.RetryWaiting, 1)
	d.hub.Advance(time.Hour)
	d.fail()
	d.CancelTimer("retry:held")
	assert.Equal(t, retry.GivenUp, callError(t, d.Run).Stopped)
}

func TestAnAbandonedAttemptIsNoLongerACall(t *testing.T) {
	d := operate(t, func(ctx *durable.Context) (string, error) {
		first, _ := held.WithRetry(hourly).Call(ctx, 1)
		second, err := held.WithRetry(hourly).Call(ctx, 2)
		return first + second, err
	})
	require.NoError(t, durabletest.Supply(d, held, "a"))
	require.NoError(t, durabletest.Supply(d, held, "b"))
	assert.Equal(t, "ab", d.Output())
}

func TestARewindKeepsASuppliedResultOverALateOne(t *testing.T) {
	d := operate(t, func(ctx *durable.Context) (string, error) {
		other, supplied := held.Start(ctx, 1), held.Start(ctx, 2)
		_, err := other.Await(ctx)
		first, _ := supplied.Await(ctx)
		second, _ := held.Call(ctx, 3)
		_, _ = ping.Wait(ctx)
		return first + second, err
	})
	calls := durabletest.Calls(d.hub, held)
	calls[0].Fail(errBusy)
	require.NoError(t, durabletest.Supply(d, held, "by hand"))
	calls[1].Complete("late")
	lastHeld(d.hub).Complete("!")
	durabletest.Raise(d, ping, "")

	require.NoError(t, d.Rewind())
	lastHeld(d.hub).Complete("")
	assert.Equal(t, "by hand!", d.Output())
}

func TestOrdersReachTheRetriesOfAChild(t *testing.T) {
	d := operate(t, func(ctx *durable.Context) (string, error) { return child.WithRetry(parking).Call(ctx, 0) },
		bind(child, func(ctx *durable.Context) (string, error) { return held.Call(ctx, 0) }))
	d.reach(events.RetryIsParked)
	d.order(events.RetryResume)
	running := d.hub.Instance(lastHeld(d.hub).Instance)
	d.order(events.RetryGiveUp)
	assert.Equal(t, retry.GivenUp, callError(t, d.Run).Stopped)
	assert.Equal(t, events.Cancelled, running.Wait().Phase)
}

func TestAPickReachesOnlyItsCalls(t *testing.T) {
	d := operate(t, func(ctx *durable.Context) (string, error) {
		_, err := durable.All(ctx, held.WithRetry(hourly).Start(ctx, 0), held.WithRetry(hourly).Start(ctx, 1), flaky.WithRetry(hourly).Start(ctx, 9))
		return "", err
	})
	calls := durabletest.Calls(d.hub, held)
	calls[0].Fail(errBusy)
	calls[1].Fail(errors.New("Connection refused"))
	for pick, want := range map[events.RetryPick]string{
		{Activity: "held"}:                     "paused paused waiting ",
		{Activity: "held", Error: "test.busy"}: "paused waiting waiting ",
		{Error: "connection REFUSED"}:          "waiting paused waiting ",
		{Call: 4}:                              "waiting waiting paused ",
	} {
		require.NoError(t, d.OrderPicked(events.RetryPause, pick))
		states := ""
		for _, r := range d.Status().Retries {
			states += string(r.State) + " "
		}
		assert.Equal(t, want, states, "%+v", pick)
		d.order(events.RetryResume)
	}
	require.ErrorContains(t, d.OrderPicked(events.RetryGiveUp, events.RetryPick{Activity: "other"}), "no such call")
	d.Suspend()
	require.ErrorContains(t, d.OrderRetries(events.RetryGiveUp), "Suspended")
}

func TestTheStatusSumsUpALongRunOfAttempts(t *testing.T) {
	d := operate(t, calling(held, retry.Policy{FirstInterval: time.Hour, MaxAttempts: 99}, 0))
	for _, number := range []int{0, 1, 0, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 0, 12} {
		d.hub.Advance(time.Hour)
		lastHeld(d.hub).Fail(fmt.Errorf("error %d", number))
	}
	summary := d.Status().Retries[0]
	assert.Equal(t, []string{"error 0", "error 12"}, []string{summary.First, summary.Last})
	assert.Equal(t, 15, summary.Failures)
	assert.Equal(t, d.hub.Now().Add(time.Hour), summary.NextAt)
	require.Len(t, summary.Errors, 11)
	assert.Equal(t, events.ErrorCount{Message: "error 0", Count: 3}, summary.Errors[0])
	assert.Equal(t, events.ErrorCount{Message: "others", Count: 3}, summary.Errors[10])
}
