package worker_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/testenv"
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
