//go:build ci

package pythonworker_test

import (
	"context"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
	"github.com/durajet/durajet/pkg/worker"
)

var thrice = &retry.Policy{FirstInterval: time.Millisecond, MaxAttempts: 3}

func TestTheSampleServesTheDemo(t *testing.T) {
	e := orchestrated(t, examples.Bindings()...)
	launch(e, "worker.py")

	require.Equal(t, "Hello, 東京!", resultOf(e, testenv.Start(e, examples.Hello, "東京", client.WithID("a.b *"))))
	require.Equal(t, 3, resultOf(e, testenv.Start(e, examples.Flaky, examples.FlakyInput{Failures: 2, Retry: *thrice})).Attempts)
	_, err := testenv.Call(e, examples.Flaky, examples.FlakyInput{Failures: 3, Retry: *thrice})
	require.ErrorIs(t, err, examples.ErrUnavailable)
}

func TestRetriesKeepTheirKeyAndSeeTheLastFailure(t *testing.T) {
	e := orchestrated(t)
	p := startWorker(e)

	run := testenv.Start(e, flow, order{Text: "paid", Failures: 2, Retry: thrice})

	require.Equal(t, "paid after declined", resultOf(e, run))
	first := "ran paid as " + e.UntilRecorded(run.ID, events.TaskScheduled, 3)[0].ID()
	e.Until("the third run is printed", func() bool { return p.runs("paid") == 3 })
	require.Equal(t, []string{first, first, first}, regexp.MustCompile("ran .*").FindAllString(p.printed.String(), -1))
	untilTidy(e)
}

func TestFailuresCarryTheirAdvice(t *testing.T) {
	e := orchestrated(t)
	startWorker(e)
	failure := func(in order) *durable.CallError {
		_, err := testenv.Call(e, flow, in)
		var failed *durable.CallError
		require.ErrorAs(t, err, &failed)
		return failed
	}

	permanent := failure(order{Failures: 9, Permanent: true, Retry: thrice})
	require.ErrorIs(t, permanent, errDeclined)
	require.Equal(t, retry.IsPermanent, permanent.Stopped)

	raised := failure(order{Text: "raise", Retry: thrice})
	require.ErrorContains(t, raised, "ZeroDivisionError")
	require.Equal(t, 3, raised.Attempts)

	unusable := failure(order{Text: "not JSON", Retry: thrice})
	require.ErrorIs(t, unusable, durable.ErrBadPayload)
	require.Equal(t, 1, unusable.Attempts)

	patient := testenv.Start(e, flow, order{Failures: 1, RetryAfter: 90.5, Retry: thrice})
	backoff := e.UntilRecorded(patient.ID, events.TimerCreated, 1)[0]
	require.Equal(t, 90500*time.Millisecond, backoff.FireAt.Sub(backoff.Time))
}

func TestAnAttemptThatHangsTimesOut(t *testing.T) {
	e := orchestrated(t)
	startWorker(e)
	policy := retry.Policy{FirstInterval: time.Millisecond, MaxAttempts: 1, AttemptTimeout: 1250 * time.Millisecond}

	began := time.Now()
	_, err := testenv.Call(e, flow, order{Text: "hang", Retry: &policy})

	require.ErrorIs(t, err, durable.ErrAttemptTimeout)
	require.GreaterOrEqual(t, time.Since(began), policy.AttemptTimeout)
}

func TestTasksThatAreTooLateCancelledOrNoTasksNeverRun(t *testing.T) {
	e := orchestrated(t)
	_, err := openHub(e).JS.Publish(e.Ctx, "durajet.test.task.step", []byte(`{"data": 1}`))
	require.NoError(t, err)
	late := testenv.Start(e, flow, order{Retry: &retry.Policy{FirstInterval: time.Millisecond, MaxAttempts: 2, Timeout: time.Microsecond}})
	cancelled := testenv.Start(e, flow, order{})
	e.UntilRecorded(cancelled.ID, events.TaskScheduled, 1)
	_, err = e.Client.Cancel(e.Ctx, cancelled.ID, "")
	require.NoError(t, err)
	e.UntilRecorded(cancelled.ID, events.TaskCancelRequested, 1)

	p := startWorker(e)

	_, err = late.Result(e.Ctx)
	require.ErrorIs(t, err, durable.ErrTooLate)
	_, err = cancelled.Result(e.Ctx)
	require.ErrorIs(t, err, durable.ErrCancelled)
	untilTidy(e)
	require.Zero(t, p.runs(""))
}

func TestPacksThatAGoWorkerAskedForRunOnceEach(t *testing.T) {
	const width = 40
	wide := durable.NewOrchestration[int, []string]("wide")
	e := orchestrated(t, wide.Bind(func(ctx *durable.Context, width int) ([]string, error) {
		calls := make([]*durable.Future[string], width)
		for i := range calls {
			calls[i] = step.Start(ctx, order{Text: strconv.Itoa(i)})
		}
		return durable.All(ctx, calls...)
	}))
	var packs atomic.Int32
	_, err := e.Conn.Subscribe("durajet.test.task.step", func(msg *nats.Msg) {
		if attempt.IsPack(msg.Data) {
			packs.Add(1)
		}
	})
	require.NoError(t, err)
	var run *client.Run[[]string]
	e.Until("packs are queued", func() bool { // on a busy machine, the Go worker may not find its tasks brief at once
		brief := e.Worker(worker.Config{}, step.Bind(func(_ context.Context, in order) (string, error) { return in.Text, nil }))
		resultOf(e, testenv.Start(e, wide, 200))
		brief.Stop()
		before := packs.Load()
		run = testenv.Start(e, wide, width)
		e.UntilRecorded(run.ID, events.TaskScheduled, width)
		for patience := time.Now().Add(2 * time.Second); packs.Load() == before && time.Now().Before(patience); {
			time.Sleep(10 * time.Millisecond)
		}
		return packs.Load() > before
	})

	p := startWorker(e)

	outputs := resultOf(e, run)
	untilTidy(e)
	for i := range width {
		require.Equal(t, strconv.Itoa(i), outputs[i])
		require.Equal(t, 1, p.runs(outputs[i]))
	}
}
