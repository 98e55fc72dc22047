package durabletest_test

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

func TestStartOptions(t *testing.T) {
	version := func(n int) durable.Binding {
		return bind(subject.Version(n), func(ctx *durable.Context) (string, error) {
			return fmt.Sprint(n, " ", ctx.InstanceID(), " ", ctx.Tags(), " ", ctx.Now().Hour()), nil
		})
	}
	hub := durabletest.New(t, version(1), version(2))

	run := durabletest.Start(hub, subject, 0, durabletest.WithID("a.b"), durabletest.WithVersion(1),
		durabletest.WithTags(map[string]string{"k": "v"}), durabletest.WithStartAt(hub.Now().Add(time.Hour)))

	assert.Equal(t, events.Pending, run.Status().Phase)
	assert.Equal(t, "1 a.b map[k:v] 13", run.Output())
	assert.Equal(t, "2 subject-2 map[] 13", durabletest.Start(hub, subject, 0).Output())
}

func TestSuspendKeepsATimerFromTheCode(t *testing.T) {
	hub := durabletest.New(t, build(func(ctx *durable.Context) (string, error) {
		err := ctx.Sleep(time.Hour)
		return ctx.Now().Format(time.Kitchen), err
	})...)
	run := durabletest.Start(hub, subject, 0)

	run.Suspend()
	hub.Advance(3 * time.Hour)
	assert.Equal(t, events.Suspended, run.Status().Phase)
	run.Resume()

	assert.Equal(t, "3:00PM", run.Output())
}

func TestRewindRepeatsOnlyWhatFailed(t *testing.T) {
	hub := durabletest.New(t, build(func(ctx *durable.Context) (string, error) {
		_, _ = echo.Call(ctx, "")
		return child.Call(ctx, 0)
	}, bind(child, callWork))...)
	durabletest.Hold(hub, work)
	run := durabletest.Start(hub, subject, 0)
	require.ErrorContains(t, run.Rewind(), "only a failed instance")
	durabletest.LastCall(hub, work).Fail(errBusy)

	require.NoError(t, run.Rewind())
	durabletest.LastCall(hub, work).Complete("mended")

	assert.Equal(t, "mended", run.Output())
	assert.Len(t, durabletest.Calls(hub, echo), 1)
}

func TestQueriesUpdatesAndCustomStatus(t *testing.T) {
	latest, change := durable.NewQuery[int, string]("latest"), durable.NewUpdate[int, string]("change")
	hub := durabletest.New(t, build(func(ctx *durable.Context) (text string, _ error) {
		latest.Handle(ctx, func(int) (string, error) { return text, nil })
		check := func(n int) error { return map[bool]error{true: errBusy}[n < 0] }
		change.Handle(ctx, check, func(ctx *durable.Context, n int) (_ string, err error) {
			text, err = work.Call(ctx, n)
			return text, errors.Join(err, durable.SetStatus(ctx, n))
		})
		_, err := ping.Wait(ctx)
		return text, err
	}, encrypted(t, 1))...)
	durabletest.Hold(hub, work)
	run := durabletest.Start(hub, subject, 0)

	_, err := durabletest.Update(run, change, -1)
	assert.ErrorIs(t, err, errBusy)

	answer := durabletest.StartUpdate(run, change, 5)
	assert.False(t, answer.Done())
	durabletest.LastCall(hub, work).Complete("five")
	text, err := answer.Result()
	require.NoError(t, err)
	assert.Equal(t, "five", text)
	assert.Equal(t, 5, durabletest.CustomStatus[int](run))

	answer = durabletest.StartUpdate(run, change, 6)
	durabletest.Raise(run, ping, "")
	_, err = answer.Result()
	assert.ErrorIs(t, err, durable.ErrUnanswered)

	text, err = durabletest.Query(run, latest, 0)
	require.NoError(t, err)
	assert.Equal(t, "five", text)
	_, err = durabletest.Query(run, durable.NewQuery[int, int]("other"), 0)
	assert.ErrorIs(t, err, durable.ErrNoHandler)
}

func TestSentEventWaitsFiveSecondsForItsReceiverAlsoAcrossADeploy(t *testing.T) {
	bindings := build(func(ctx *durable.Context) (string, error) {
		_, err := ping.Send(ctx, "receiver", "early").Await(ctx)
		return "sent", err
	}, bind(child, ping.Wait))
	hub := durabletest.New(t, bindings...)
	_, err := durabletest.Start(hub, subject, 0).Result()
	assert.ErrorIs(t, err, durable.ErrUndelivered)
	assert.Equal(t, 5*time.Second, hub.Elapsed())

	sender := durabletest.Start(hub, subject, 0)
	hub.Deploy(bindings...)

	assert.Equal(t, "early", durabletest.Start(hub, child, 0, durabletest.WithID("receiver")).Output())
	assert.Equal(t, "sent", sender.Output())
}

func TestOperatorReachesTimersAndRetries(t *testing.T) {
	hub := durabletest.New(t, build(func(ctx *durable.Context) (string, error) {
		moved, cancelled := ctx.Timer("first", time.Hour).Await(ctx), ctx.Timer("second", time.Hour).Await(ctx)
		text, err := work.WithRetry(retry.Policy{FirstInterval: time.Hour, MaxAttempts: 1, Park: true}).Call(ctx, 0)
		return fmt.Sprint(moved, " ", cancelled, " ", text), err
	})...)
	durabletest.Hold(hub, work)
	run := durabletest.Start(hub, subject, 0)

	run.MoveTimer("first", hub.Now().Add(time.Minute))
	hub.Advance(time.Minute)
	run.CancelTimer("second")
	durabletest.LastCall(hub, work).Fail(errBusy)
	require.NoError(t, run.OrderRetries(events.RetryResume))
	durabletest.LastCall(hub, work).Complete("resumed")

	assert.Equal(t, "<nil> cancelled resumed", run.Output())
	assert.Equal(t, time.Minute, hub.Elapsed())
}
