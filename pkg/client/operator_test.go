package client_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
	"github.com/durajet/durajet/pkg/schedule"
)

var (
	doze        = durable.NewOrchestration[time.Duration, time.Time]("doze")
	dozeBinding = doze.Bind(func(ctx *durable.Context, d time.Duration) (time.Time, error) {
		err := ctx.Timer("doze", d).Await(ctx)
		return ctx.Now(), err
	})
	parkingPlan = plan.Bind(job.WithRetry(retry.Policy{FirstInterval: time.Hour, MaxAttempts: 1, Park: true}).Call)
)

func (w *workshop) moveTimer(id string, to time.Time) {
	w.T.Helper()
	_, err := w.Client.MoveTimer(w.Ctx, id, "doze", to)
	require.NoError(w.T, err)
}

func TestAMovedTimerKeepsItsLastTimeAcrossATakeover(t *testing.T) {
	w := newWorkshop(t, dozeBinding)
	const brief, soon, last = 400 * time.Millisecond, 1500 * time.Millisecond, 3 * time.Second
	due := map[string]time.Time{}
	for _, moves := range [][]time.Duration{{last}, {soon, last}, {brief, last}, {brief, time.Hour, brief}, {last, soon, last}} {
		run := testenv.Start(w.Env, doze, time.Hour)
		now := time.Now()
		for _, d := range moves {
			// On a slow machine the timer fires before the next move, at the time that it then has.
			if _, err := w.Client.MoveTimer(w.Ctx, run.ID, "doze", now.Add(d)); err != nil {
				require.ErrorIs(t, err, client.ErrFinished)
				break
			}
			due[run.ID] = now.Add(d)
		}
	}
	w.takeOver()
	for id, at := range due {
		assert.False(t, resultOf(w.Env, doze, id).Before(at), id)
		fired := w.recorded(id, events.TimerFired)
		require.Len(t, fired, 1)
		assert.False(t, time.Now().Before(fired[0].Time), "the clock jumped")
	}
}

func TestTimersAreListedUntilTheyAreFiredOrCancelled(t *testing.T) {
	w := newWorkshop(t, dozeBinding)
	a, b := testenv.Start(w.Env, doze, time.Hour).ID, testenv.Start(w.Env, doze, 2*time.Hour).ID
	w.saveSchedule("unlisted", schedule.Spec{Cron: "@yearly", Orchestration: echo.Name()})
	later := time.Now().Add(3 * time.Hour).UTC().Round(time.Second)
	w.moveTimer(a, later)
	untilListed := func(count int) (all []events.Timer) {
		w.Until("the list is up to date", func() bool {
			var err error
			all, err = w.Client.AllTimers(w.Ctx, 0)
			require.NoError(t, err)
			return len(all) == count && (count == 0 || all[count-1].FireAt.Equal(later))
		})
		return all
	}
	own, err := w.Client.Timers(w.Ctx, a)
	require.NoError(t, err)
	assert.Equal(t, []events.Timer{{ID: w.recorded(a, events.TimerCreated)[0].ID(), Name: "doze", Instance: a, FireAt: later}}, own)
	assert.Equal(t, own, untilListed(2)[1:])

	_, err = w.Client.CancelTimer(w.Ctx, b, "other")
	require.ErrorIs(t, err, client.ErrRejected)
	_, err = w.Client.CancelTimer(w.Ctx, b, "doze")
	require.NoError(t, err)
	require.ErrorIs(t, w.ends(b, events.Failed).Error, durable.ErrCancelled)
	w.moveTimer(a, time.Unix(0, 0))
	w.ends(a, events.Completed)
	untilListed(0)
	_, err = w.Client.FireTimer(w.Ctx, a, "doze")
	require.ErrorIs(t, err, client.ErrFinished)
}

func TestAParkedCallOutlivesATakeover(t *testing.T) {
	w := newWorkshop(t, parkingPlan)
	w.breakOnly("a", "b")
	resumed, supplied := testenv.Start(w.Env, plan, "a").ID, testenv.Start(w.Env, plan, "b").ID
	w.UntilRecorded(resumed, events.RetryParked, 1)
	w.UntilRecorded(supplied, events.RetryParked, 1)
	w.takeOver()
	w.breakOnly()

	_, err := w.Client.Retry(w.Ctx, resumed, events.RetryResume, client.RetryPick{Error: "other"})
	require.ErrorIs(t, err, client.ErrNoRetry)
	receipt, err := w.Client.Retry(w.Ctx, resumed, events.RetryResume, client.RetryPick{Error: "test.out-of-order"})
	require.NoError(t, err)
	assert.Equal(t, 1, receipt.Calls)
	_, err = w.Client.SupplyJSON(w.Ctx, supplied, client.RetryPick{}, []byte("7"))
	require.ErrorIs(t, err, client.ErrRejected)
	_, err = client.Supply(w.Ctx, w.Client, supplied, job, "by hand")
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "by hand"}, []string{resultOf(w.Env, plan, resumed), resultOf(w.Env, plan, supplied)})
}

func BenchmarkMoveTimer(b *testing.B) {
	var id string
	moves := 0
	timed(b, with(dozeBinding), func(w *workshop) {
		if moves++; moves%10 == 1 { // an instance that sleeps is loaded for each move, so its history must stay short
			id = testenv.Start(w.Env, doze, time.Hour).ID
		}
		w.moveTimer(id, time.Now().Add(time.Hour))
	})
}

// BenchmarkParkAndSupply times an instance from its start, through a failure and an operator's result, to its end.
func BenchmarkParkAndSupply(b *testing.B) {
	timed(b, with(parkingPlan), func(w *workshop) {
		run := testenv.Start(w.Env, plan, "fail")
		w.Until("the call is parked", func() bool {
			_, err := w.Client.SupplyJSON(w.Ctx, run.ID, client.RetryPick{}, []byte(`"by hand"`))
			return err == nil
		})
		w.endsAs(events.Completed, run)
	})
}

// BenchmarkScheduleTick times a triggered tick until its instance runs.
func BenchmarkScheduleTick(b *testing.B) {
	ran, saved := make(chan struct{}, 1), false
	signal := durable.NewActivity[string, string]("signal")
	timed(b, with(plan.Bind(signal.Call), signal.Bind(func(context.Context, string) (string, error) { ran <- struct{}{}; return "", nil })), func(w *workshop) {
		if !saved {
			w.saveSchedule("s", schedule.Spec{Cron: "@yearly", Orchestration: plan.Name()})
			saved = true
		}
		_, _, err := w.Client.TriggerSchedule(w.Ctx, "s")
		require.NoError(b, err)
		receive(w.Env, "the tick runs", ran)
	})
}
