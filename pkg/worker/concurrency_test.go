package worker_test

import (
	"context"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/worker"
)

var fanOut = durable.NewOrchestration[int, []string]("fan-out")

func stepsSideBySide(ctx *durable.Context, count int) ([]string, error) {
	steps := make([]*durable.Future[string], count)
	for i := range steps {
		steps[i] = step.Start(ctx, strconv.Itoa(i))
	}
	return durable.All(ctx, steps...)
}

func TestAWorkerTakesNoMoreTasksThanItHasRoomFor(t *testing.T) {
	t.Parallel()
	e, g := orchestrated(t, fanOut.Bind(stepsSideBySide)), newGate()
	var running atomic.Int32
	e.Worker(worker.Config{Concurrency: 3}, step.Bind(func(ctx context.Context, text string) (string, error) {
		defer running.Add(-1)
		assert.LessOrEqual(t, running.Add(1), int32(3))
		return g.pass(ctx, text)
	}))
	run := testenv.Start(e, fanOut, 40)
	for range 3 {
		receive(e, "three tasks run", g.entered)
	}
	assert.EqualValues(t, 37, queueOfStep(e).NumPending, "the rest is left for other workers")
	close(g.open)
	assert.Len(t, resultOf(e, run), 40)
	assert.Len(t, g.entered, 37)
}

func TestABacklogOfOneActivityDelaysNoOther(t *testing.T) {
	t.Parallel()
	other, g := durable.NewActivity[string, string]("other"), newGate()
	e := orchestrated(t, fanOut.Bind(stepsSideBySide), flow.Bind(other.Call))
	e.Worker(worker.Config{Concurrency: 2}, step.Bind(g.pass), other.Bind(echo))
	testenv.Start(e, fanOut, 500)
	receive(e, "the backlog is being served", g.entered)
	assert.Equal(t, "through", resultOf(e, testenv.Start(e, flow, "through")))
}

func TestABacklogOfLargeTasksDoesNotSwampTheConnection(t *testing.T) {
	t.Parallel()
	const tasks = 110
	e := orchestrated(t, flow.Bind(step.Call))
	testenv.Start(e, flow, strings.Repeat("x", 900<<10))
	h := openHub(e)
	task, err := h.Tasks.Last(e.Ctx, h.Of(hub.Task, step.Name()))
	require.NoError(t, err)
	for range tasks - 1 { // copies weigh as much as other instances' tasks, and are cheaper to make
		_, err = h.Tasks.Write(e.Ctx, &nats.Msg{Subject: task.Subject, Data: task.Data, Header: task.Header})
		require.NoError(t, err)
	}
	w := e.Worker(worker.Config{}, step.Bind(func(context.Context, string) (string, error) { return "", nil }))
	e.Until("every task is delivered", func() bool { return queueOfStep(e).NumPending == 0 })
	require.NoError(t, w.Conn.FlushWithContext(e.Ctx))
	assert.Zero(t, w.Conn.Stats().Reconnects)
}

func TestAMessageThatIsNoTaskHoldsUpNoTask(t *testing.T) {
	t.Parallel()
	e := orchestrated(t, flow.Bind(step.Call))
	h := openHub(e)
	for _, body := range []string{"", "not JSON", "{}", "null"} {
		_, err := h.JS.Publish(e.Ctx, h.Of(hub.Task, step.Name()), []byte(body))
		require.NoError(t, err)
	}
	e.Worker(worker.Config{Concurrency: 1}, step.Bind(echo))
	assert.Equal(t, "through", resultOf(e, testenv.Start(e, flow, "through")))
	untilQueueIsEmpty(e)
}

func TestACancelledLocalTaskDoesNotWaitForASlot(t *testing.T) {
	t.Parallel()
	e, g := testenv.New(t), newGate()
	impatient := durable.NewOrchestration[string, string]("impatient")
	e.Orchestrator(orchestrator.Config{LocalConcurrency: 1}, step.Bind(g.pass), flow.Bind(step.Local().Call),
		impatient.Bind(func(ctx *durable.Context, text string) (string, error) {
			queued := step.Local().Start(ctx, text)
			if err := ctx.Sleep(0); err != nil {
				return "", err
			}
			queued.Cancel()
			return queued.Await(ctx)
		}))
	testenv.Start(e, flow, "holds the slot")
	receive(e, "the slot is taken", g.entered)

	_, err := testenv.Call(e, impatient, "queued")
	require.ErrorIs(t, err, durable.ErrCancelled)
	assert.Empty(t, g.entered)
}

func TestAWorkerRefusesSettingsThatCannotWork(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	require.ErrorContains(t, worker.Run(e.Ctx, e.Conn, testenv.Hub, flow.Bind(step.Call)), "at least one activity")
	require.ErrorContains(t, worker.Run(e.Ctx, e.Conn, testenv.Hub, step.Bind(echo), step.Bind(echo)), "bound twice")
	require.ErrorContains(t, worker.Run(e.Ctx, e.Conn, "a.b", step.Bind(echo)), "hub name")
	require.ErrorContains(t, worker.Config{Hub: testenv.Hub, Concurrency: -1}.Run(e.Ctx, e.Conn, step.Bind(echo)), "Concurrency")
}
