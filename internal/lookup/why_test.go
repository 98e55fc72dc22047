package lookup_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/retry"
	"github.com/durajet/durajet/pkg/worker"
)

var (
	flow     = durable.NewOrchestration[string, string]("flow")
	charge   = durable.NewActivity[string, string]("charge")
	ship     = durable.NewActivity[string, string]("ship")
	approved = durable.NewEvent[string]("approved")

	farOff = time.Date(2100, 1, 2, 4, 4, 5, 0, time.FixedZone("east", 3600))
	hangs  = charge.Bind(func(ctx context.Context, _ string) (string, error) { <-ctx.Done(); return "", ctx.Err() })
)

const farOffText = "2100-01-02T03:04:05Z"

type code = func(*durable.Context, string) (string, error)

// running starts the instance "id" of some code, with a worker for the activities.
func running(t *testing.T, body code, activities ...durable.Binding) *testenv.Env {
	t.Parallel()
	e := testenv.Serve(t, append(activities, flow.Bind(body))...)
	testenv.Start(e, flow, "", client.WithID("id"))
	return e
}

func statusOf(e *testenv.Env) *events.Status {
	status, err := e.Client.Status(e.Ctx, "id")
	require.NoError(e.T, err)
	return status
}

// expectWhy waits for a sentence, and checks that a list has it too.
func expectWhy(e *testenv.Env, want string) {
	e.T.Helper()
	require.EventuallyWithT(e.T, func(t *assert.CollectT) {
		statuses, err := e.Client.List(e.Ctx, client.Filter{IDPrefix: "id"})
		require.NoError(t, err)
		require.Len(t, statuses, 1)
		assert.Equal(t, want, statuses[0].Why)
	}, testenv.Patience/2, 10*time.Millisecond)
	assert.Equal(e.T, want, statusOf(e).Why)
}

func awaitApproval(ctx *durable.Context, _ string) (string, error) { return approved.Wait(ctx) }

func callCharge(ctx *durable.Context, _ string) (string, error) { return charge.Call(ctx, "") }

func TestWhyATimer(t *testing.T) {
	e := running(t, func(ctx *durable.Context, _ string) (string, error) { return "", ctx.SleepUntil(farOff) })
	expectWhy(e, "Waiting for a timer due at "+farOffText+".")
}

func TestWhyAnEvent(t *testing.T) {
	e := running(t, awaitApproval)
	expectWhy(e, "Waiting for the event approved.")

	_, err := client.Raise(e.Ctx, e.Client, "id", approved, "")
	require.NoError(t, err)
	expectWhy(e, "")
}

func TestWhyARetry(t *testing.T) {
	policy := retry.Policy{FirstInterval: time.Millisecond, Backoff: 1e7, MaxAttempts: 5}
	e := running(t, func(ctx *durable.Context, _ string) (string, error) { return charge.WithRetry(policy).Call(ctx, "") },
		charge.Bind(func(ctx context.Context, _ string) (string, error) {
			if activity.Info(ctx).Number == 3 {
				<-ctx.Done()
			}
			return "", fmt.Errorf("card\ndeclined %d", activity.Info(ctx).Number)
		}))
	backoff := e.UntilRecorded("id", events.TimerCreated, 2)[1]
	expectWhy(e, "Waiting for attempt 3 of 5 of charge at "+backoff.FireAt.UTC().Format(time.RFC3339)+` after the error "card\ndeclined 2".`)

	_, err := e.Client.FireTimer(e.Ctx, "id", backoff.ID())
	require.NoError(t, err)
	expectWhy(e, `Waiting for attempt 3 of 5 of the activity charge after the error "card\ndeclined 2".`)
}

func TestWhyAChild(t *testing.T) {
	e := running(t, func(ctx *durable.Context, role string) (string, error) {
		if role == "child" {
			return approved.Wait(ctx)
		}
		return flow.WithID("kid").Call(ctx, "child")
	})
	expectWhy(e, `Waiting for the child flow named "kid".`)
}

func TestWhyAnActivityThatNoWorkerServes(t *testing.T) {
	e := running(t, callCharge)
	expectWhy(e, "Waiting for the activity charge, which no worker serves.")
	assert.True(t, statusOf(e).WaitingOn[0].Unserved)

	// A worker that is full asks for no tasks, and is there all the same.
	full := e.Worker(worker.Config{Concurrency: 1}, hangs)
	e.Until("the task runs", func() bool {
		overview, err := e.Client.Overview(e.Ctx)
		return err == nil && overview.Activities[0].Running == 1
	})
	expectWhy(e, "Waiting for the activity charge.")

	full.Crash()
	expectWhy(e, "Waiting for the activity charge, which no worker serves, unless one that answers no pings is still busy.")
}

func TestAWorkerThatOnlyPullsCounts(t *testing.T) {
	e := running(t, callCharge)
	js, err := jetstream.New(e.Conn)
	require.NoError(t, err)
	consumer, err := js.CreateConsumer(e.Ctx, "DURAJET_test_TASKS", jetstream.ConsumerConfig{Durable: "charge", FilterSubject: "durajet.test.task.charge"})
	require.NoError(t, err)
	expectWhy(e, "Waiting for the activity charge, which no worker serves.")

	pulling, err := consumer.Consume(func(jetstream.Msg) {})
	require.NoError(t, err)
	defer pulling.Stop()
	expectWhy(e, "Waiting for the activity charge.")
}

func TestALocalActivityNeedsNoWorker(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Orchestrator(orchestrator.Config{DrainTimeout: time.Millisecond}, hangs,
		flow.Bind(func(ctx *durable.Context, _ string) (string, error) { return charge.Local().Call(ctx, "") }))
	testenv.Start(e, flow, "", client.WithID("id"))
	expectWhy(e, "Waiting for the activity charge.")
}

func TestWhyNoOrchestrator(t *testing.T) {
	t.Parallel()
	const absent = "Hub test has no orchestrator, so the instance cannot go on; it is "
	e := testenv.New(t)
	testenv.Start(e, flow, "", client.WithID("id"))
	expectWhy(e, absent+"waiting for its start to be read.")

	process := e.Orchestrator(orchestrator.Config{}, flow.Bind(awaitApproval))
	expectWhy(e, "Waiting for the event approved.")
	process.Crash()
	expectWhy(e, absent+"waiting for the event approved.")
}

func TestWhyADivergence(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	old := e.Orchestrator(orchestrator.Config{}, flow.Bind(callCharge))
	testenv.Start(e, flow, "", client.WithID("id"))
	old.Stop()
	e.Orchestrator(orchestrator.Config{}, flow.Bind(func(ctx *durable.Context, _ string) (string, error) { return ship.Call(ctx, "") }))
	e.Worker(worker.Config{}, charge.Bind(func(context.Context, string) (string, error) { return "", errors.New("late") }))
	e.UntilRecorded("id", events.ExecutionBlocked, 1)
	assert.Regexp(t, `^Blocked: .* at position 2: the history has .*charge.*, the code asked for .*ship.*\.$`, statusOf(e).Why)
}

func TestWhySuspended(t *testing.T) {
	e := running(t, callCharge)
	_, err := e.Client.Suspend(e.Ctx, "id", "audit")
	require.NoError(t, err)
	since := e.UntilRecorded("id", events.ExecutionSuspended, 1)[0].Time
	expectWhy(e, "Suspended since "+since.UTC().Format(time.RFC3339)+` with the reason "audit", until it is resumed.`)
}

func TestWhyScheduled(t *testing.T) {
	t.Parallel()
	e := testenv.Serve(t, flow.Bind(awaitApproval))
	testenv.Start(e, flow, "", client.WithID("id"), client.WithStartAt(farOff))
	expectWhy(e, "Scheduled to start at "+farOffText+".")
}

func TestAWideFanOutHidesNoOtherWait(t *testing.T) {
	e := running(t, func(ctx *durable.Context, _ string) (string, error) {
		for range 60 {
			charge.Start(ctx, "")
		}
		ctx.At(farOff.Add(time.Hour))
		ctx.At(farOff)
		if _, err := approved.Wait(ctx); err != nil {
			return "", err
		}
		return ship.Call(ctx, "")
	}, hangs)
	expectWhy(e, "Waiting for the event approved, for the activity charge (and 59 more like it) and for a timer due at "+farOffText+" (and 1 more like it).")

	_, err := client.Raise(e.Ctx, e.Client, "id", approved, "")
	require.NoError(t, err)
	expectWhy(e, "Waiting for the activity ship, which no worker serves.")
}
