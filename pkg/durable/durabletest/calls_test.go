package durabletest_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
)

var thrice = retry.Policy{FirstInterval: time.Second, MaxAttempts: 3, AttemptTimeout: time.Minute}

func retryWork(ctx *durable.Context) (string, error) { return work.WithRetry(thrice).Call(ctx, 7) }

func TestHeldAttemptTimesOutOnTheHubsClock(t *testing.T) {
	hub := durabletest.New(t, build(retryWork)...)
	durabletest.Hold(hub, work)
	run := durabletest.Start(hub, subject, 0)

	hub.Advance(61 * time.Second)
	calls := durabletest.Calls(hub, work)
	require.Len(t, calls, 2)
	calls[0].Complete("too late")
	calls[1].Complete("in time")

	assert.Equal(t, "in time", run.Output())
	assert.True(t, calls[0].Cancelled())
	assert.Equal(t, 7, calls[1].Input)
	assert.Equal(t, hub.Now(), calls[1].Time)
	assert.ErrorIs(t, run.Recorded(events.TaskFailed)[0].Failure, durable.ErrAttemptTimeout)
}

func TestProgressOutlivesAnAttemptThatPanics(t *testing.T) {
	hub := durabletest.New(t, build(retryWork)...)
	durabletest.Fake(hub, work, func(ctx context.Context, _ int) (string, error) {
		done, err := activity.Progress[int](ctx)
		if err == nil && done < 2 && activity.SaveProgress(ctx, done+1) == nil {
			panic("boom")
		}
		return fmt.Sprint(done, " after ", activity.Info(ctx).Previous), err
	})

	assert.Equal(t, "2 after panic: boom", durabletest.Start(hub, subject, 0).Output())
}

func TestCodecAndInterceptorsWrapRealFakeAndHeldActivities(t *testing.T) {
	var intercepted []string
	fake := durable.NewActivity[string, string]("fake")
	hub := durabletest.New(t, build(
		func(ctx *durable.Context) (string, error) {
			text, _ := work.Call(ctx, 0)
			text, _ = echo.Call(ctx, text)
			return fake.Local().Call(ctx, text)
		},
		encrypted(t, 1),
		durable.Intercept(func(ctx context.Context, next func(context.Context) error) error {
			intercepted = append(intercepted, activity.Info(ctx).Activity)
			return next(ctx)
		}))...)
	durabletest.Hold(hub, work)
	durabletest.Fake(hub, fake, func(_ context.Context, text string) (string, error) { return text + "!", nil })
	run := durabletest.Start(hub, subject, 0)

	durabletest.LastCall(hub, work).Complete("top secret")

	assert.Equal(t, "top secret!", run.Output())
	assert.Equal(t, []string{"work", "echo", "fake"}, intercepted)
	assert.Equal(t, "top secret", durabletest.LastCall(hub, echo).Input)
	assert.JSONEq(t, `"top secret"`, string(run.Recorded(events.TaskCompleted)[0].Output))
	assert.NotContains(t, string(run.Export()), "top secret")
}

func TestDeployRepeatsNoCall(t *testing.T) {
	bindings := build(func(ctx *durable.Context) (string, error) {
		texts, err := durable.All(ctx, work.Start(ctx, 0), child.Start(ctx, 0), ping.Next(ctx))
		return fmt.Sprint(texts), err
	})
	hub := durabletest.New(t, bindings...)
	durabletest.Hold(hub, work)
	durabletest.HoldChild(hub, child)
	run := durabletest.Start(hub, subject, 0)

	hub.Deploy(bindings...)
	durabletest.Raise(run, ping, "c")

	tasks, children := durabletest.Calls(hub, work), durabletest.ChildCalls(hub, child)
	require.Equal(t, []int{1, 1}, []int{len(tasks), len(children)})
	tasks[0].Complete("a")
	children[0].Complete("b")
	assert.Equal(t, "[a b c]", run.Output())
}

func TestHeldChildHearsOfACancellation(t *testing.T) {
	hub := durabletest.New(t, build(callChild)...)
	durabletest.HoldChild(hub, child)
	run := durabletest.Start(hub, subject, 0)

	run.Cancel()

	call := durabletest.ChildCalls(hub, child)[0]
	assert.True(t, call.Cancelled())
	assert.Equal(t, "kid", call.Child)
	assert.Equal(t, events.Cancelled, run.Wait().Phase)
}

func TestDetachedFakeChildIsAccepted(t *testing.T) {
	hub := durabletest.New(t, build(func(ctx *durable.Context) (string, error) { return child.WithID("free").StartDetached(ctx, 3) })...)
	durabletest.HoldChild(hub, child)

	assert.Equal(t, "free", durabletest.Start(hub, subject, 0).Output())
	assert.Equal(t, 3, durabletest.ChildCalls(hub, child)[0].Input)
}

func TestLimitSpacesCallsOnTheHubsClock(t *testing.T) {
	limited := echo.WithLimit(durable.Limit{PerSecond: 0.1})
	hub := durabletest.New(t, build(func(ctx *durable.Context) (string, error) {
		texts, err := durable.All(ctx, limited.Start(ctx, "a"), limited.Start(ctx, "b"), limited.Start(ctx, "c"))
		return fmt.Sprint(texts), err
	})...)

	assert.Equal(t, "[a b c]", durabletest.Start(hub, subject, 0).Output())
	assert.InDelta(t, 20, hub.Elapsed().Seconds(), 1)
}
