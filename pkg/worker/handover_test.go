package worker_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/worker"
)

// Left to itself the request takes 3 s to time out, however fast the machine. A slow one gets several tries.
func TestAResultThatIsLostInAHandoverDoesNotWaitOutItsRequest(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	config := orchestrator.Config{Partitions: 1}
	owner := e.Orchestrator(config, flow.Bind(step.Call))
	for range 5 {
		g := newGate()
		w := e.Worker(worker.Config{}, step.Bind(g.pass))
		run := testenv.Start(e, flow, "kept")
		receive(e, "the task runs", g.entered)
		owner.Stop()
		void, err := e.Conn.SubscribeSync(hub.SubjectsOf(testenv.Hub).Of(hub.Owner, "0", "result"))
		require.NoError(t, err)
		require.NoError(t, e.Conn.Flush())
		sent := time.Now()
		close(g.open)
		_, err = void.NextMsgWithContext(e.Ctx)
		require.NoError(t, err)
		require.NoError(t, void.Unsubscribe())

		owner = e.Orchestrator(config, flow.Bind(step.Call))
		assert.Equal(t, "kept", resultOf(e, run))
		if time.Since(sent) < 3*time.Second {
			return
		}
		w.Stop()
	}
	t.Error("every result waited for its request to time out")
}

// slowCodec changes nothing, and calls before as it decodes.
type slowCodec struct{ before func() }

func (slowCodec) Encode(plain []byte) ([]byte, error)     { return plain, nil }
func (c slowCodec) Decode(encoded []byte) ([]byte, error) { c.before(); return encoded, nil }

func TestAWorkerAsksAgainAboutAGrantThatHasGrownOld(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	owner := e.Orchestrator(orchestrator.Config{}, flow.Bind(step.Call), durable.UseCodec(slowCodec{func() {}}))
	held, goOn := make(chan struct{}), make(chan struct{})
	var runs atomic.Int32
	e.Worker(worker.Config{}, durable.UseCodec(slowCodec{sync.OnceFunc(func() { close(held); <-goOn })}),
		step.Bind(func(context.Context, string) (string, error) { runs.Add(1); return "", nil }))
	testenv.Start(e, flow, "closed meanwhile")
	receive(e, "the worker has the task", held)
	owner.Stop()
	time.Sleep(1100 * time.Millisecond) // the grant grows old

	// In place of an owner that has recorded another worker's result.
	_, err := e.Conn.Subscribe(hub.SubjectsOf(testenv.Hub).Of(hub.Owner, ">"), func(msg *nats.Msg) { _ = msg.Respond([]byte("closed")) })
	require.NoError(t, err)
	require.NoError(t, e.Conn.Flush())
	close(goOn)
	untilQueueIsEmpty(e)
	assert.Zero(t, runs.Load())
}
