package durable_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
)

var (
	subject = durable.NewOrchestration[int, string]("subject")
	child   = durable.NewOrchestration[int, string]("child")

	echo  = durable.NewActivity[string, string]("echo")
	flaky = durable.NewActivity[int, string]("flaky") // fails its first attempts
	held  = durable.NewActivity[int, string]("held")  // runs until the test gives its outcome

	ping = durable.NewEvent[string]("ping")
	pong = durable.NewEvent[string]("pong")

	errBusy = durable.NewError("test.busy", "busy")

	epoch = time.Date(2030, time.January, 7, 12, 0, 0, 0, time.UTC)

	everySecond = retry.Policy{FirstInterval: time.Second, MaxAttempts: 5}
)

type code = func(*durable.Context) (string, error)

func bind(o durable.Orchestration[int, string], body code) durable.Binding {
	return o.Bind(func(ctx *durable.Context, _ int) (string, error) { return body(ctx) })
}

// build is a deployment in which subject has this body.
func build(body code, more ...durable.Binding) []durable.Binding {
	return append(more, bind(subject, body),
		echo.Bind(func(_ context.Context, text string) (string, error) { return text, nil }),
		flaky.Bind(func(ctx context.Context, failures int) (string, error) {
			if activity.Info(ctx).Number <= failures {
				return "", errBusy
			}
			return "ok", nil
		}),
	)
}

func newHub(t *testing.T, bindings ...durable.Binding) *durabletest.Hub {
	hub := durabletest.Config{Epoch: epoch, Replays: 1}.New(t, bindings...)
	durabletest.Hold(hub, held)
	return hub
}

func lastHeld(hub *durabletest.Hub) durabletest.Call[int, string] {
	return durabletest.LastCall(hub, held)
}

func start(t *testing.T, body code, more ...durable.Binding) (*durabletest.Hub, durabletest.Run[string]) {
	t.Helper()
	hub := newHub(t, build(body, more...)...)
	return hub, durabletest.Start(hub, subject, 0)
}

func calling(a durable.Activity[int, string], policy retry.Policy, input int) code {
	return func(ctx *durable.Context) (string, error) { return a.WithRetry(policy).Call(ctx, input) }
}

func sleeping(d time.Duration) code {
	return func(ctx *durable.Context) (string, error) { return "woke", ctx.Sleep(d) }
}

func callError(t *testing.T, run durabletest.Run[string]) *durable.CallError {
	t.Helper()
	_, err := run.Result()
	failed, ok := errors.AsType[*durable.CallError](err)
	require.True(t, ok, "%v is no CallError", err)
	return failed
}

func requirePhase(t *testing.T, want events.Phase, i interface{ Status() *events.Status }) *events.Status {
	t.Helper()
	status := i.Status()
	require.Equal(t, want, status.Phase, "error: %v", status.Error)
	return status
}

func seconds(counts ...int) (waits []time.Duration) {
	for _, count := range counts {
		waits = append(waits, time.Duration(count)*time.Second)
	}
	return waits
}
