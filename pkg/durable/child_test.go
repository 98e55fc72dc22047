package durable_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
)

func callChild(o durable.Orchestration[int, string]) code {
	return func(ctx *durable.Context) (string, error) { return o.Call(ctx, 0) }
}

func TestChildrenRetryAndFailLikeActivities(t *testing.T) {
	for name, o := range map[string]durable.Orchestration[int, string]{"generated id": child, "fixed id": child.WithID("fixed")} {
		t.Run(name, func(t *testing.T) {
			_, run := start(t,
				callChild(o.WithRetry(retry.Policy{FirstInterval: time.Second, MaxAttempts: 3, Backoff: 2})),
				bind(child, func(ctx *durable.Context) (string, error) { return flaky.Call(ctx, 1) }))

			failed := callError(t, run)

			assert.Equal(t, durable.CallError{Name: "child", Attempts: 3, Stopped: retry.OutOfAttempts, Cause: failed.Cause}, *failed)
			assert.ErrorIs(t, failed, errBusy)
			assert.Equal(t, seconds(1, 2), run.Waits())
		})
	}
}

func TestAttemptTimeoutCancelsAChildAndRetriesIt(t *testing.T) {
	hub, run := start(t,
		callChild(child.WithID("slow").WithRetry(retry.Policy{FirstInterval: time.Second, MaxAttempts: 2, AttemptTimeout: time.Minute})),
		bind(child, sleeping(time.Hour)))

	assert.ErrorIs(t, callError(t, run), durable.ErrAttemptTimeout)
	assert.Equal(t, 121*time.Second, hub.Elapsed())
	requirePhase(t, events.Cancelled, hub.Instance("slow"))
}

func TestChildThatEndsInTimeLeavesNoTimer(t *testing.T) {
	hub, run := start(t,
		callChild(child.WithRetry(retry.Policy{FirstInterval: time.Second, MaxAttempts: 2, AttemptTimeout: time.Hour})),
		bind(child, sleeping(time.Minute)))

	assert.Equal(t, "woke", run.Output())
	assert.Len(t, run.Recorded(events.TimerCancelled), 1)
	assert.Zero(t, hub.Timers())
}

func TestChildReportsToItsParentAfterContinuingAsNew(t *testing.T) {
	_, run := start(t, callChild(child), child.Bind(func(_ *durable.Context, n int) (string, error) {
		if n < 3 {
			return child.ContinueAsNew(n + 1)
		}
		return "fourth run", nil
	}))

	assert.Equal(t, "fourth run", run.Output())
}

func TestUnusableChildIDFailsTheCall(t *testing.T) {
	_, run := start(t, callChild(child.WithID(strings.Repeat("x", 257))))

	_, err := run.Result()

	assert.ErrorContains(t, err, "instance id is too long")
}

func TestStoppingAParentReachesItsChild(t *testing.T) {
	body := func(ctx *durable.Context) (string, error) {
		child.WithID("kid").Start(ctx, 0)
		text, err := ping.Wait(ctx)
		if text == "fail" {
			err = errors.New(text)
		}
		return text, err
	}
	for name, c := range map[string]struct {
		stop func(*durabletest.Instance)
		want events.Phase
	}{
		"return":    {func(i *durabletest.Instance) { durabletest.Raise(i, ping, "") }, events.Cancelled},
		"failure":   {func(i *durabletest.Instance) { durabletest.Raise(i, ping, "fail") }, events.Cancelled},
		"cancel":    {(*durabletest.Instance).Cancel, events.Cancelled},
		"terminate": {func(i *durabletest.Instance) { i.Terminate("") }, events.Terminated},
	} {
		t.Run(name, func(t *testing.T) {
			hub, run := start(t, body, bind(child, sleeping(time.Hour)))

			c.stop(run.Instance)

			assert.Equal(t, run.ID, requirePhase(t, c.want, hub.Instance("kid")).Parent)
			assert.Zero(t, hub.Timers())
		})
	}
}
