package replay_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/aesgcm"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
)

// A scene is the code of a stored history, and how that was made. It stands for code that users have
// deployed, so it must keep its meaning: to cover something new, add a scene.
type scene struct {
	code func(*durable.Context, int) (string, error)
	// play drives the run, if letting time pass is not enough.
	play      func(*testing.T, *durabletest.Hub, durabletest.Run[string])
	options   []durabletest.StartOption
	encrypted bool
	// lastStep takes the history as a ping makes it continue as new, which a hub stores only for a moment.
	lastStep bool
}

var (
	subject = durable.NewOrchestration[int, string]("subject")
	child   = durable.NewOrchestration[int, string]("child") // sleeps for its input in hours; fails if that is negative
	flaky   = durable.NewActivity[int, string]("flaky")      // fails its first attempts
	held    = durable.NewActivity[int, string]("held")
	ping    = durable.NewEvent[string]("ping")
	add     = durable.NewUpdate[int, int]("add")
	errBusy = durable.NewError("fixture.busy", "busy")
	thrice  = retry.Policy{FirstInterval: time.Second, Backoff: 2, MaxAttempts: 3, Jitter: 0.5}
)

func (s scene) bindings(t *testing.T) []durable.Binding {
	bindings := []durable.Binding{
		subject.Version(2).Bind(s.code),
		subject.Version(1).Bind(func(*durable.Context, int) (string, error) { panic("the wrong version") }),
		child.Bind(func(ctx *durable.Context, hours int) (string, error) {
			if hours < 0 {
				return "", errBusy
			}
			return "rested", ctx.Sleep(time.Duration(hours) * time.Hour)
		}),
		flaky.Bind(func(ctx context.Context, failures int) (string, error) {
			if activity.Info(ctx).Number <= failures {
				return "", errBusy
			}
			return "ok <東京>", nil
		}),
	}
	if s.encrypted {
		codec, err := aesgcm.New(bytes.Repeat([]byte{7}, 32))
		require.NoError(t, err)
		bindings = append(bindings, durable.UseCodec(codec))
	}
	return bindings
}

func retrying(ctx *durable.Context, _ int) (string, error) {
	local, _ := flaky.Local().Call(ctx, 0)
	_, exhausted := flaky.WithRetry(thrice).Call(ctx, 9)
	text, err := flaky.WithRetry(thrice).Call(ctx, 1)
	return fmt.Sprint(local, errors.Is(exhausted, errBusy), exhausted, text), errors.Join(err, durable.SetStatus(ctx, text))
}

func pingThenTime(ctx *durable.Context, _ int) (string, error) {
	text, err := ping.Wait(ctx)
	return fmt.Sprint(text, " ", ctx.Now().Format(time.RFC3339)), err
}

var scenes = map[string]scene{
	"retries":   {code: retrying},
	"encrypted": {code: retrying, encrypted: true},
	"recorded-values": {
		options: []durabletest.StartOption{durabletest.WithTags(map[string]string{"team": "a"}), durabletest.WithStartAt(noon.Add(time.Hour))},
		code: func(ctx *durable.Context, _ int) (string, error) {
			ctx.RetirePatch("older")
			values := fmt.Sprint(ctx.Patched("newer"), ctx.NewID(), ctx.Rand().Uint64(), ctx.Tags(), durable.SideEffect(ctx, time.Now).Year())
			return values, errors.Join(durable.SetStatus(ctx, "asleep"), ctx.Sleep(time.Hour))
		},
	},
	"children": {code: func(ctx *durable.Context, _ int) (string, error) {
		slow := child.Start(ctx, 99)
		texts, failed := durable.All(ctx, child.Start(ctx, 1), child.WithID("fixed").WithRetry(thrice).Start(ctx, -1))
		slow.Cancel()
		id, _ := child.StartDetached(ctx, 1)
		_, delivered := ping.Send(ctx, id, "hello").Await(ctx)
		_, lost := ping.Send(ctx, "nobody", "hello").Await(ctx)
		return fmt.Sprint(texts, failed, id, delivered, errors.Is(lost, durable.ErrUndelivered)), nil
	}},
	"branches": {code: func(ctx *durable.Context, _ int) (trace string, _ error) {
		branch := func(name string) *durable.Future[string] {
			return durable.Go(ctx, func(ctx *durable.Context) (string, error) {
				trace += name
				_, _ = flaky.Call(ctx, 0)
				trace += name
				return name, ctx.Sleep(time.Minute)
			})
		}
		deadline, all := ctx.After(time.Hour), []*durable.Future[string]{branch("a"), branch("b"), branch("c")}
		defer deadline.Cancel()
		won, _ := durable.First(ctx, deadline, all[2], all[1])
		_, err := durable.All(ctx, all...)
		return fmt.Sprint(trace, won == all[1]), err
	}},
	"cancelled-saga": {
		code: func(ctx *durable.Context, _ int) (string, error) {
			return durable.RunSaga(ctx, func(saga *durable.Saga) (string, error) {
				saga.Add(flaky.Later(0))
				return held.Call(ctx, 0)
			})
		},
		play: func(_ *testing.T, hub *durabletest.Hub, run durabletest.Run[string]) {
			run.Cancel()
			durabletest.LastCall(hub, held).Fail(context.Canceled)
		},
	},
	"rewound": {
		code: func(ctx *durable.Context, _ int) (string, error) {
			texts, err := durable.All(ctx, held.Start(ctx, 0), child.Start(ctx, 1))
			return fmt.Sprint(texts), err
		},
		play: func(t *testing.T, hub *durabletest.Hub, run durabletest.Run[string]) {
			durabletest.LastCall(hub, held).Fail(errBusy)
			run.Wait()
			require.NoError(t, run.Rewind())
			durabletest.LastCall(hub, held).Complete("mended")
		},
	},
	"suspended": {code: pingThenTime, play: func(_ *testing.T, hub *durabletest.Hub, run durabletest.Run[string]) {
		run.Suspend()
		durabletest.RaiseOnce(run, "key", ping, "kept")
		hub.Advance(time.Hour)
		run.Resume()
	}},
	"blocked": {code: pingThenTime, play: func(t *testing.T, hub *durabletest.Hub, run durabletest.Run[string]) {
		hub.Deploy()
		durabletest.Raise(run, ping, "kept")
		hub.Advance(time.Hour)
		hub.Deploy(scene{code: pingThenTime}.bindings(t)...)
	}},
	"terminated": {code: pingThenTime, play: func(_ *testing.T, _ *durabletest.Hub, run durabletest.Run[string]) {
		run.Suspend()
		durabletest.Raise(run, ping, "unread")
		run.Terminate("by hand")
	}},
	"updates": {
		code: func(ctx *durable.Context, sum int) (string, error) {
			add.Handle(ctx, nil, func(ctx *durable.Context, n int) (int, error) {
				_, err := flaky.Call(ctx, n/10)
				sum += n
				return sum, err
			})
			err := errors.Join(ctx.Until(func() bool { return sum > 10 }), ctx.AwaitUpdates())
			return fmt.Sprint(sum), err
		},
		play: func(_ *testing.T, _ *durabletest.Hub, run durabletest.Run[string]) {
			durabletest.StartUpdate(run, add, 2)
			durabletest.StartUpdate(run, add, 10)
		},
	},
	"continued": {
		code: func(ctx *durable.Context, runs int) (string, error) {
			if runs > 0 {
				return ping.Wait(ctx)
			}
			_ = ctx.Sleep(time.Hour)
			return subject.ContinueAsNew(1)
		},
		play: func(_ *testing.T, _ *durabletest.Hub, run durabletest.Run[string]) {
			durabletest.RaiseOnce(run, "key", ping, "carried")
		},
	},
	"continuing": {lastStep: true, code: func(ctx *durable.Context, runs int) (string, error) {
		_ = durable.SetStatus(ctx, runs)
		_, _ = ping.Wait(ctx)
		return subject.ContinueAsNew(runs + 1)
	}},
	"operated": {
		code: func(ctx *durable.Context, _ int) (string, error) {
			moved, revoked := ctx.Timer("first", time.Hour).Await(ctx), ctx.Timer("second", time.Hour).Await(ctx)
			text, err := flaky.WithRetry(retry.Policy{FirstInterval: time.Hour, MaxAttempts: 1, Park: true}).Call(ctx, 9)
			return fmt.Sprint(moved, revoked, text, err), nil
		},
		play: func(t *testing.T, hub *durabletest.Hub, run durabletest.Run[string]) {
			run.MoveTimer("first", hub.Now())
			run.CancelTimer("second")
			require.NoError(t, run.OrderRetries(events.RetryResume))
			require.NoError(t, run.OrderRetries(events.RetryGiveUp))
		},
	},
	"gated": {code: func(ctx *durable.Context, _ int) (string, error) {
		return flaky.WithLimit(durable.Limit{AtOnce: 1}).WithBreaker(durable.Breaker{Failures: 1}).WithRetry(thrice).Call(ctx, 1)
	}},
	"open-breaker": {code: func(ctx *durable.Context, _ int) (string, error) {
		return flaky.WithBreaker(durable.Breaker{Failures: 1}).WithRetry(thrice).Call(ctx, 1)
	}},
}
