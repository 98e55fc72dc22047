package worker_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
	"github.com/durajet/durajet/pkg/worker"
)

var (
	thrice  = retry.Policy{FirstInterval: time.Millisecond, MaxAttempts: 3}
	errBusy = durable.NewError("busy", "busy")
)

func explode(_ context.Context, how string) (string, error) {
	switch how {
	case "panic":
		panic("out of range")
	case "Goexit":
		runtime.Goexit()
	}
	return how, nil
}

func TestAPanicIsAFailureWithAStack(t *testing.T) {
	t.Parallel()
	e := orchestrated(t, flow.Bind(step.Call))
	e.Worker(worker.Config{Concurrency: 1, Logger: slog.New(slog.DiscardHandler)}, step.Bind(explode))
	for how, message := range map[string]string{"panic": "out of range", "Goexit": "runtime.Goexit"} {
		_, err := testenv.Call(e, flow, how)
		require.ErrorIs(t, err, durable.ErrPanicked)
		require.ErrorContains(t, err, message)
		var failure *events.Failure
		require.ErrorAs(t, err, &failure)
		assert.Contains(t, failure.Stack, "worker_test.explode")
	}
	assert.Equal(t, "alive", resultOf(e, testenv.Start(e, flow, "alive")))
}

func TestAnActivityKnowsItsAttempt(t *testing.T) {
	t.Parallel()
	seen := make(chan activity.Attempt, 6)
	e := testenv.Serve(t,
		step.Bind(func(ctx context.Context, _ string) (string, error) {
			info := activity.Info(ctx)
			if seen <- info; info.Number < 3 {
				return "", fmt.Errorf("attempt %d: %w", info.Number, errBusy)
			}
			return "", nil
		}),
		flow.Bind(func(ctx *durable.Context, _ string) (string, error) {
			_, dispatchedErr := step.WithRetry(thrice).Call(ctx, "")
			_, localErr := step.Local().WithRetry(thrice).Call(ctx, "")
			return "", errors.Join(dispatchedErr, localErr)
		}))
	resultOf(e, testenv.Start(e, flow, "", client.WithID("id")))

	require.Len(t, seen, 6)
	keys := map[string]bool{}
	for range 2 {
		first := <-seen
		assert.Equal(t, activity.Attempt{Activity: "step", Instance: "id", Number: 1, IdempotencyKey: first.IdempotencyKey}, first)
		keys[first.IdempotencyKey] = true
		for number := 2; number <= 3; number++ {
			next := <-seen
			assert.Equal(t, number, next.Number)
			assert.Equal(t, first.IdempotencyKey, next.IdempotencyKey)
			require.ErrorIs(t, next.Previous, errBusy)
			require.EqualError(t, next.Previous, fmt.Sprintf("attempt %d: busy", number-1))
		}
	}
	assert.Len(t, keys, 2, "each call has its own key")
}

func TestEachAttemptIsLoggedAtDebugLevelWithoutPayloads(t *testing.T) {
	t.Parallel()
	e := orchestrated(t, flow.Bind(step.WithRetry(thrice).Call))
	var log bytes.Buffer
	logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	w := e.Worker(worker.Config{Logger: logger}, step.Bind(func(ctx context.Context, text string) (string, error) {
		if activity.Info(ctx).Number == 1 {
			return "", errors.New(text)
		}
		return text, nil
	}))
	resultOf(e, testenv.Start(e, flow, "secret", client.WithID("id")))
	w.Stop()

	assert.Equal(t, 2, strings.Count(log.String(), `msg="activity ran"`))
	assert.Contains(t, log.String(), "activity=step instance=id attempt=1 failed=true")
	assert.Contains(t, log.String(), "activity=step instance=id attempt=2 failed=false")
	assert.NotContains(t, log.String(), "secret")
}

func TestAttemptTimeoutHoldsEvenIfTheCodeIgnoresItsContext(t *testing.T) {
	t.Parallel()
	policy := thrice
	policy.AttemptTimeout = 100 * time.Millisecond
	e := testenv.Serve(t, flow.Bind(step.WithRetry(policy).Call), step.Bind(func(ctx context.Context, how string) (string, error) {
		if how == "ignores" {
			ctx = t.Context()
		}
		<-ctx.Done()
		return "", ctx.Err()
	}))
	for _, how := range []string{"heeds", "ignores"} {
		_, err := testenv.Call(e, flow, how, client.WithID(how))
		require.ErrorIs(t, err, durable.ErrAttemptTimeout)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Len(t, testenv.OfType(e.History(how), events.TaskFailed), 3)
	}
}

func TestNoAttemptStartsAfterThePolicysTimeout(t *testing.T) {
	t.Parallel()
	policy := thrice
	policy.Timeout = 200 * time.Millisecond
	for name, prepare := range map[string]func(*testenv.Env){"sent once": func(*testenv.Env) {}, "sent only by a new owner": markAsResent} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e, g := orchestrated(t, flow.Bind(step.WithRetry(policy).Call)), newGate()
			close(g.open)
			run := testenv.Start(e, flow, "")
			task := e.UntilRecorded(run.ID, events.TaskScheduled, 1)[0]
			prepare(e)
			e.Until("the timeout has passed", func() bool { return time.Now().After(task.StartBy) })
			e.Worker(worker.Config{}, step.Bind(g.pass))

			_, err := run.Result(e.Ctx)
			require.ErrorIs(t, err, durable.ErrTooLate)
			require.ErrorContains(t, err, string(retry.OutOfTime))
			assert.Empty(t, g.entered)
		})
	}
}

// markAsResent leaves the queue as a crash between storing a turn and sending its task does.
func markAsResent(e *testenv.Env) {
	h := openHub(e)
	task, err := h.Tasks.Last(e.Ctx, h.Of(hub.Task, step.Name()))
	require.NoError(e.T, err)
	require.NoError(e.T, h.Tasks.Purge(e.Ctx))
	header := nats.Header{attempt.OwnerHeader: task.Header.Values(attempt.OwnerHeader), attempt.ResentHeader: {"true"}}
	_, err = h.Tasks.Write(e.Ctx, &nats.Msg{Subject: task.Subject, Data: task.Data, Header: header})
	require.NoError(e.T, err)
}

func TestAResultPastALimitFailsByNameAndIsNotRetried(t *testing.T) {
	t.Parallel()
	e := testenv.Serve(t, flow.Bind(step.WithRetry(thrice).Call), step.Bind(func(context.Context, string) (string, error) {
		return strings.Repeat("x", events.MaxPayload), nil
	}))
	_, err := testenv.Call(e, flow, "", client.WithID("id"))
	require.ErrorIs(t, err, durable.ErrBadPayload)
	require.ErrorContains(t, err, "result of step: payload is too large")
	assert.Len(t, testenv.OfType(e.History("id"), events.TaskScheduled), 1)
}

func TestTheLargestInlineInputIsRetriedAfterAHugeError(t *testing.T) {
	t.Parallel()
	e := testenv.Serve(t, flow.Bind(step.WithRetry(thrice).Call), step.Bind(func(ctx context.Context, text string) (string, error) {
		if activity.Info(ctx).Number == 1 {
			return "", errors.New(strings.Repeat("\x01\xff", 1<<20))
		}
		return text, nil
	}))
	input := strings.Repeat("x", events.MaxInline-2)
	assert.Len(t, resultOf(e, testenv.Start(e, flow, input)), len(input))
}

func TestChildrenRetryAlsoUnderAFixedID(t *testing.T) {
	t.Parallel()
	child := durable.NewOrchestration[string, string]("child")
	for name, call := range map[string]durable.Orchestration[string, string]{"generated": child, "fixed": child.WithID("fixed")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			keys := make(chan string, 3)
			e := testenv.Serve(t, flow.Bind(call.WithRetry(thrice).Call), child.Bind(step.Call),
				step.Bind(func(ctx context.Context, text string) (string, error) {
					if keys <- activity.Info(ctx).IdempotencyKey; len(keys) < 3 {
						return "", errBusy
					}
					return text, nil
				}))
			run := testenv.Start(e, flow, "third time")
			assert.Equal(t, "third time", resultOf(e, run))
			assert.Len(t, testenv.OfType(e.History(run.ID), events.ChildFailed), 2)
			assert.Len(t, map[string]bool{<-keys: true, <-keys: true, <-keys: true}, 3, "each run of the child has its own key")
		})
	}
}

func TestAnEmptyResultIsNotLost(t *testing.T) {
	t.Parallel()
	none := durable.NewActivity[int, []int]("none")
	isNil := durable.NewOrchestration[int, bool]("is-nil")
	env := testenv.Serve(t,
		none.Bind(func(context.Context, int) ([]int, error) { return []int{}, nil }),
		isNil.Bind(func(ctx *durable.Context, _ int) (bool, error) {
			got, err := none.Call(ctx, 0)
			return got == nil, err
		}))
	wasNil, err := testenv.Call(env, isNil, 0)
	require.NoError(t, err)
	require.False(t, wasNil)
}
