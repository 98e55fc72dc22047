package durable_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
)

// The final error also says why retrying stopped, and wraps the last cause.
func TestHistoryShowsEachAttemptAndNoTimerAfterTheLast(t *testing.T) {
	_, run := start(t, calling(flaky, retry.Policy{FirstInterval: time.Second, MaxAttempts: 2}, 9))

	failed := callError(t, run)

	assert.Equal(t, []string{
		"ExecutionStarted", "TaskScheduled", "TaskFailed", "TimerCreated", "TimerFired",
		"TaskScheduled", "TaskFailed", "RetryStopped", "ExecutionFailed",
	}, run.Types())
	assert.Equal(t, 2, failed.Attempts)
	assert.Equal(t, retry.OutOfAttempts, failed.Stopped)
	assert.ErrorIs(t, failed, errBusy)
	assert.Equal(t, "flaky failed on attempt 2 (no attempts left): busy", run.Status().Error.Message)
}

func TestCallWithNoPolicyHasOneAttempt(t *testing.T) {
	_, run := start(t, func(ctx *durable.Context) (string, error) { return flaky.Call(ctx, 1) })

	_, err := run.Result()

	assert.EqualError(t, err, "flaky failed: busy")
	assert.Equal(t, []string{"ExecutionStarted", "TaskScheduled", "TaskFailed", "ExecutionFailed"}, run.Types())
}

func TestTimeoutCountsFromTheCallAndFailsWithoutWaiting(t *testing.T) {
	hub, run := start(t, calling(held, retry.Policy{FirstInterval: 20 * time.Second, MaxAttempts: 9, Timeout: time.Minute}, 0))

	hub.Advance(45 * time.Second)
	lastHeld(hub).Fail(errBusy)

	assert.Equal(t, retry.OutOfTime, callError(t, run).Stopped)
	assert.Equal(t, 45*time.Second, hub.Elapsed())
}

func TestNoAttemptStartsAfterAnOutagePastTheTimeout(t *testing.T) {
	hub, run := start(t, calling(flaky, retry.Policy{FirstInterval: time.Second, MaxAttempts: 9, Timeout: time.Minute}, 1))

	hub.Jump(time.Hour)

	failed := callError(t, run)
	assert.Equal(t, retry.OutOfTime, failed.Stopped)
	assert.Equal(t, 1, failed.Attempts)
}

func TestAttemptThatNoWorkerTookInTimeEndsTheCall(t *testing.T) {
	hub, run := start(t, calling(held, retry.Policy{FirstInterval: time.Second, MaxAttempts: 9, Timeout: time.Minute, AttemptTimeout: time.Second}, 0))
	task := run.Recorded(events.TaskScheduled)[0]
	assert.Equal(t, epoch.Add(time.Minute), task.StartBy)
	assert.Equal(t, events.Duration(time.Second), task.Timeout)

	lastHeld(hub).Fail(durable.ErrTooLate)

	assert.Equal(t, retry.OutOfTime, callError(t, run).Stopped)
}

func TestEditedPolicyChangesOnlyTheDecisionsToCome(t *testing.T) {
	never := everySecond
	never.Handle = func(error) bool { return false }
	for name, edit := range map[string]struct {
		body  code
		waits []time.Duration
	}{
		"other waits":    {calling(flaky, retry.Policy{FirstInterval: time.Minute, MaxAttempts: 5}, 9), seconds(1, 1, 60, 60)},
		"fewer attempts": {calling(flaky, retry.Policy{FirstInterval: time.Second, MaxAttempts: 1}, 9), seconds(1, 1)},
		"a Handle":       {calling(flaky, never, 9), seconds(1, 1)},
		"a timeout":      {calling(flaky, retry.Policy{FirstInterval: time.Second, MaxAttempts: 5, Timeout: 1}, 9), seconds(1, 1)},
		"no policy":      {func(ctx *durable.Context) (string, error) { return flaky.Call(ctx, 9) }, seconds(1, 1)},
	} {
		t.Run(name, func(t *testing.T) {
			hub, run := start(t, calling(flaky, everySecond, 9))
			hub.Advance(time.Second)

			hub.Deploy(build(edit.body)...)

			assert.ErrorIs(t, callError(t, run), errBusy)
			assert.Equal(t, edit.waits, run.Waits())
		})
	}
}

func TestRecordedRefusalToRetryHoldsUnderAnotherPolicy(t *testing.T) {
	report := func(a durable.Activity[int, string]) code {
		return func(ctx *durable.Context) (string, error) {
			_, err := a.Call(ctx, 1)
			return fmt.Sprint(err), ctx.Sleep(time.Hour)
		}
	}
	picky := everySecond
	picky.Handle = func(error) bool { return false }
	for want, before := range map[string]durable.Activity[int, string]{
		"flaky failed: busy": flaky,
		"flaky failed on attempt 1 (the policy does not retry this error): busy": flaky.WithRetry(picky),
	} {
		hub, run := start(t, report(before))

		hub.Deploy(build(report(flaky.WithRetry(everySecond)))...)

		assert.Equal(t, want, run.Output())
	}
}

func TestHundredCallsRetrySideBySideWithNobodyAwaiting(t *testing.T) {
	hub, run := start(t, func(ctx *durable.Context) (string, error) {
		var calls []*durable.Future[string]
		for range 100 {
			calls = append(calls, flaky.WithRetry(everySecond).Start(ctx, 1))
		}
		if _, err := ping.Wait(ctx); err != nil {
			return "", err
		}
		results, err := durable.All(ctx, calls...)
		return fmt.Sprint(len(results)), err
	})

	hub.Advance(time.Second)
	assert.Len(t, run.Recorded(events.TaskCompleted), 100)

	run.RaiseJSON("ping", "")
	assert.Equal(t, "100", run.Output())
}

func TestInvalidPolicyFailsTheCallAndNamesTheField(t *testing.T) {
	_, run := start(t, calling(flaky, retry.Policy{FirstInterval: time.Second}, 0))

	_, err := run.Result()

	assert.ErrorContains(t, err, "MaxAttempts")
	assert.Empty(t, run.Recorded(events.TaskScheduled))
}

func TestHugeWaitsSaturateAndCanBeStored(t *testing.T) {
	_, run := start(t, calling(flaky, retry.Policy{FirstInterval: time.Hour, MaxAttempts: 40, Backoff: 1e300}, 39))

	assert.Equal(t, "ok", run.Output())
	assert.Equal(t, 9999, run.Status().UpdatedAt.Year())
}

func TestJitterShortensEachWaitByItsOwnAmount(t *testing.T) {
	_, run := start(t, calling(flaky, retry.Policy{FirstInterval: 10 * time.Second, MaxAttempts: 21, Jitter: 0.5}, 20))
	run.Output()

	waits := slices.Compact(slices.Sorted(slices.Values(run.Waits())))

	require.Len(t, waits, 20)
	assert.GreaterOrEqual(t, waits[0], 5*time.Second)
	assert.LessOrEqual(t, waits[19], 10*time.Second)
}

func TestErrorsSteerTheirOwnRetries(t *testing.T) {
	hub, run := start(t, calling(held, everySecond, 0))

	lastHeld(hub).Fail(fmt.Errorf("throttled: %w", retry.After(errBusy, 42*time.Second)))
	hub.Advance(42 * time.Second)
	lastHeld(hub).Fail(fmt.Errorf("refused: %w", retry.Permanent(errBusy)))

	failed := callError(t, run)
	assert.Equal(t, seconds(42), run.Waits())
	assert.Equal(t, retry.IsPermanent, failed.Stopped)
	assert.ErrorIs(t, failed, errBusy)
}

type quotaError struct{ Left int }

func (e *quotaError) Error() string { return "quota" }

func TestHandleAndTheCallerSeeTheActivitysOwnError(t *testing.T) {
	policy := everySecond
	policy.Handle = func(err error) bool {
		quota, ok := errors.AsType[*quotaError](err)
		return errors.Is(err, context.DeadlineExceeded) || ok && quota.Left > 0
	}
	hub, run := start(t, func(ctx *durable.Context) (string, error) {
		_, err := held.WithRetry(policy).Call(ctx, 0)
		quota, ok := errors.AsType[*quotaError](err)
		return fmt.Sprint(ok, *quota, errors.Is(err, context.DeadlineExceeded)), ctx.Sleep(time.Second)
	})

	for _, err := range []error{context.DeadlineExceeded, &quotaError{1}, &quotaError{-3}} {
		lastHeld(hub).Fail(fmt.Errorf("upload: %w", err))
		hub.Advance(time.Second)
	}

	assert.Equal(t, "true {-3} false", run.Output())
}

func TestIdempotencyKeyIsSharedByTheAttemptsOfOneCallAlone(t *testing.T) {
	attempts := map[string][]int{}
	probe := durable.NewActivity[int, string]("probe")
	_, run := start(t,
		func(ctx *durable.Context) (string, error) {
			return child.WithID("fixed").WithRetry(retry.Policy{FirstInterval: 1, MaxAttempts: 2}).Call(ctx, 0)
		},
		child.Bind(func(ctx *durable.Context, runs int) (string, error) {
			_, err := durable.All(ctx, probe.WithRetry(everySecond).Start(ctx, 0), probe.WithRetry(everySecond).Start(ctx, 0))
			if err == nil && runs == 0 {
				return child.ContinueAsNew(1)
			}
			return "", errBusy
		}),
		probe.Bind(func(ctx context.Context, _ int) (string, error) {
			attempt := activity.Info(ctx)
			attempts[attempt.IdempotencyKey] = append(attempts[attempt.IdempotencyKey], attempt.Number)
			assert.Equal(t, attempt.Number > 1, errors.Is(attempt.Previous, errBusy))
			if attempt.Number < 3 {
				return "", errBusy
			}
			return "", nil
		}),
	)
	run.Wait()

	// Two calls in each of two runs of each of the child's two attempts.
	assert.Equal(t, slices.Repeat([][]int{{1, 2, 3}}, 8), slices.Collect(maps.Values(attempts)))
}

func TestCancelDuringABackOffEndsTheCallAtOnce(t *testing.T) {
	hub, run := start(t, func(ctx *durable.Context) (string, error) {
		call := flaky.WithRetry(everySecond).Start(ctx, 9)
		_, _ = ping.Wait(ctx)
		call.Cancel()
		return call.Await(ctx)
	})
	assert.Equal(t, events.WaitRetry, run.Status().WaitingOn[1].Kind)

	run.RaiseJSON("ping", "")

	assert.Zero(t, hub.Timers())
	failed := callError(t, run)
	assert.Equal(t, retry.Cancelled, failed.Stopped)
	assert.ErrorIs(t, failed, durable.ErrCancelled)
	assert.ErrorIs(t, failed, errBusy)
}
