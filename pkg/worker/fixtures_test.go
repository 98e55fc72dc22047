package worker_test

import (
	"context"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/testleak"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/orchestrator"
)

func TestMain(m *testing.M) { testleak.Parallel(m, 8) }

var (
	step = durable.NewActivity[string, string]("step")
	flow = durable.NewOrchestration[string, string]("flow")
)

// orchestrated is a hub with an orchestrator, and no worker yet.
func orchestrated(t *testing.T, bindings ...durable.Binding) *testenv.Env {
	t.Helper()
	e := testenv.New(t)
	e.Orchestrator(orchestrator.Config{}, bindings...)
	return e
}

func echo(_ context.Context, text string) (string, error) { return text, nil }

// gate is activity code that echoes its input once the gate is open, and gives up when its context ends.
type gate struct {
	entered chan string
	open    chan struct{}
}

func newGate() gate { return gate{make(chan string, 64), make(chan struct{})} }

func (g gate) pass(ctx context.Context, text string) (string, error) {
	g.entered <- text
	select {
	case <-g.open:
		return text, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func receive[T any](e *testenv.Env, what string, from <-chan T) (value T) {
	e.T.Helper()
	select {
	case value = <-from:
	case <-e.Ctx.Done():
		require.FailNow(e.T, "gave up waiting until "+what)
	}
	return value
}

func resultOf[Out any](e *testenv.Env, run *client.Run[Out]) Out {
	e.T.Helper()
	output, err := run.Result(e.Ctx)
	require.NoError(e.T, err)
	return output
}

func openHub(e *testenv.Env) *hub.Hub {
	e.T.Helper()
	h, err := hub.Open(e.Ctx, e.Conn, testenv.Hub, hub.Options{MustExist: true})
	require.NoError(e.T, err)
	return h
}

// queueOfStep is the state of the consumer that step's workers share.
func queueOfStep(e *testenv.Env) *jetstream.ConsumerInfo {
	e.T.Helper()
	consumer, err := openHub(e).Tasks.Consumer(e.Ctx, step.Name())
	require.NoError(e.T, err)
	return consumer.CachedInfo()
}

func untilQueueIsEmpty(e *testenv.Env) {
	e.T.Helper()
	e.Until("every task is acknowledged", func() bool {
		queue := queueOfStep(e)
		return queue.NumPending == 0 && queue.NumAckPending == 0
	})
}
