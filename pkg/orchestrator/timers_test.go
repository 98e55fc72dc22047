package orchestrator_test

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
	"github.com/durajet/durajet/pkg/worker"
)

func TestFiringATimerOrARetryByHandDoesNotMoveTheClock(t *testing.T) {
	r := newRig(t)
	patient := durable.NewOrchestration[int, time.Time]("patient")
	bindings := []durable.Binding{
		step.Bind(func(ctx context.Context, n int) (int, error) {
			if activity.Info(ctx).Number == 1 {
				return 0, errors.New("not yet")
			}
			return n, nil
		}),
		patient.Bind(func(ctx *durable.Context, _ int) (time.Time, error) {
			_ = ctx.Sleep(24 * time.Hour)
			_, err := step.WithRetry(retry.Policy{FirstInterval: time.Hour, MaxAttempts: 2}).Call(ctx, 0)
			return ctx.Now(), err
		}),
	}
	r.Orchestrator(small, bindings...)
	r.Worker(worker.Config{}, bindings...)
	run := testenv.Start(r.Env, patient, 0)
	sleep := strconv.Itoa(r.untilPhase(run.ID, events.Running).WaitingOn[0].Position)
	_, err := r.Client.FireTimer(r.Ctx, run.ID, sleep)
	require.NoError(t, err)
	_, err = r.Client.FireTimer(r.Ctx, run.ID, sleep)
	require.ErrorContains(t, err, "no pending timer "+sleep)
	_, err = r.Client.FireTimer(r.Ctx, "nobody", sleep)
	require.ErrorIs(t, err, client.ErrNotFound)

	// The back-off is long enough for the instance to leave memory, so this also replays the first firing.
	_, err = r.Client.FireTimer(r.Ctx, run.ID, r.UntilRecorded(run.ID, events.TimerCreated, 2)[1].ID())
	require.NoError(t, err)
	require.False(t, result(r, run).After(time.Now()))
	require.Len(t, testenv.OfType(r.History(run.ID), events.TimerMoved), 2)
	require.Zero(t, r.storedTimers())
}

func TestADuplicateStartThatHangsDoesNotBlockTheRealInstance(t *testing.T) {
	r, hang, config := newRig(t), make(chan struct{}), small
	t.Cleanup(func() { close(hang) })
	config.TurnTimeout = time.Second
	hangs := durable.NewOrchestration[int, int]("hangs")
	bindings := basics(new(atomic.Int32), hangs.Bind(func(*durable.Context, int) (int, error) { <-hang; return 0, nil }))
	r.Orchestrator(config, bindings...)
	run := testenv.Start(r.Env, nap, time.Hour, client.WithID("real"))
	_, err := client.Start(r.Ctx, r.Client, hangs, 0, client.WithID("real"))
	require.ErrorIs(t, err, client.ErrExists)
	_, err = r.Client.FireTimer(r.Ctx, "real", "2")
	require.NoError(t, err)
	require.Equal(t, "rested", result(r, run))
}
