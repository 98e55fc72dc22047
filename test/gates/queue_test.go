package gates_test

import (
	"errors"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// At full size the gate continues as new with a queue that is larger than a message.
func TestALongQueueOutlivesItsOrchestrator(t *testing.T) {
	share(t)
	count := sized(50, 21_000)
	f := newFleet(t)
	first := f.launch("orchestrator", 1)[0]
	f.launch("worker", 1)
	var calls atomic.Int64
	url := f.serve(func(http.ResponseWriter, *http.Request) { calls.Add(1) })
	_, err := f.Client.OpenBreaker(f.Ctx, get.Name(), "", "")
	require.NoError(t, err)
	untilAllWait := func() {
		f.Until("all tasks wait", func() bool {
			gates, err := f.Client.Gates(f.Ctx)
			return err == nil && gates[0].Waiting == count
		})
	}

	runs := f.start(count, order{URL: url, Limit: durable.Limit{AtOnce: 500}})
	untilAllWait()
	require.Equal(t, *full, f.History(events.GateID(get.Name(), ""))[0].Lineage != nil)
	f.kill(first)
	f.launch("orchestrator", 1)
	untilAllWait()
	require.Zero(t, calls.Load())

	began := time.Now()
	_, err = f.Client.CloseBreaker(f.Ctx, get.Name(), "")
	require.NoError(t, err)
	f.complete(runs)
	t.Logf("%d tasks took %v to pass", count, time.Since(began).Round(time.Second/10))
	assert.EqualValues(t, count, calls.Load())
}

func TestAnIdleGateLeavesNoHistory(t *testing.T) {
	if !*full {
		t.Skip("it waits for a minute; give -full")
	}
	f := newFleet(t)
	f.launch("orchestrator", 1)
	f.launch("worker", 1)
	o := order{URL: f.serve(func(http.ResponseWriter, *http.Request) {}), Limit: durable.Limit{AtOnce: 1}}
	f.complete(f.start(3, o))
	f.Until("the gate is gone", func() bool {
		time.Sleep(time.Second)
		_, err := f.Client.Status(f.Ctx, events.GateID(get.Name(), ""))
		return errors.Is(err, client.ErrNotFound)
	})
	f.complete(f.start(3, o))
	rejected, err := f.Client.Rejected(f.Ctx, 1)
	require.NoError(t, err)
	assert.Empty(t, rejected)
}
