package activity_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/retry"
	"github.com/durajet/durajet/pkg/worker"
)

var (
	copyRows = durable.NewActivity[int, int]("copy-rows")
	copying  = durable.NewOrchestration[int, int]("copying")
)

func TestProgressPassesToRetriesAndARewindOfOneCallAndToNoOtherCall(t *testing.T) {
	t.Parallel()
	twice := copyRows.WithRetry(retry.Policy{FirstInterval: time.Millisecond, MaxAttempts: 2})
	env := testenv.Serve(t,
		copying.Bind(func(ctx *durable.Context, _ int) (int, error) {
			if _, err := twice.Call(ctx, 3); err != nil {
				return 0, err
			}
			return copyRows.Local().Call(ctx, 0)
		}),
		copyRows.Bind(func(ctx context.Context, rows int) (int, error) {
			done, err := activity.Progress[int](ctx)
			if err == nil && done < rows {
				err = errors.Join(errors.New("one row at a time"), activity.SaveProgress(ctx, done+1))
			}
			return done, err
		}))
	run := testenv.Start(env, copying, 0)
	_, err := run.Result(env.Ctx)
	require.ErrorContains(t, err, "one row at a time")

	_, err = env.Client.Rewind(env.Ctx, run.ID, "")
	require.NoError(t, err)

	foundByTheNextCall, err := run.Result(env.Ctx)
	require.NoError(t, err)
	assert.Zero(t, foundByTheNextCall)
}

func TestProgressOutlivesAWorkerThatCrashes(t *testing.T) {
	t.Parallel()
	env, saved := testenv.New(t), make(chan error, 1)
	env.Orchestrator(orchestrator.Config{Partitions: 1}, copying.Bind(copyRows.Call))
	doomed := env.Worker(worker.Config{}, copyRows.Bind(func(ctx context.Context, _ int) (int, error) {
		saved <- activity.SaveProgress(ctx, 41)
		<-ctx.Done()
		return 0, ctx.Err()
	}))
	run := testenv.Start(env, copying, 0)
	require.NoError(t, <-saved)

	doomed.Crash()
	env.Worker(worker.Config{}, copyRows.Bind(func(ctx context.Context, _ int) (int, error) { return activity.Progress[int](ctx) }))

	found, err := run.Result(env.Ctx)
	require.NoError(t, err)
	assert.Equal(t, 41, found)
}

func TestAnAttemptThatTimedOutCannotOverwriteItsSuccessorsProgress(t *testing.T) {
	t.Parallel()
	succeeded, late := make(chan struct{}), make(chan error, 1)
	impatient := retry.Policy{FirstInterval: time.Millisecond, MaxAttempts: 100, AttemptTimeout: 200 * time.Millisecond}
	env := testenv.Serve(t, copying.Bind(copyRows.WithRetry(impatient).Call), copyRows.Bind(func(ctx context.Context, _ int) (int, error) {
		if activity.Info(ctx).Number == 1 {
			<-succeeded
			late <- activity.SaveProgress(ctx, 1)
		}
		return 0, nil
	}))

	_, err := testenv.Call(env, copying, 0)
	close(succeeded)

	require.NoError(t, err)
	require.ErrorContains(t, <-late, "the attempt is over")
}

func TestProgressThatCannotBeSavedSaysWhy(t *testing.T) {
	t.Parallel()
	require.ErrorContains(t, activity.SaveProgress(t.Context(), 1), "not an activity's")
	_, err := activity.Progress[int](t.Context())
	require.ErrorContains(t, err, "not an activity's")

	env := testenv.Serve(t, copying.Bind(copyRows.Call), copyRows.Bind(func(ctx context.Context, _ int) (int, error) {
		return 0, activity.SaveProgress(ctx, strings.Repeat("x", activity.MaxProgress))
	}))
	_, err = testenv.Call(env, copying, 0)
	require.ErrorContains(t, err, "the limit is 64 KiB")
}
