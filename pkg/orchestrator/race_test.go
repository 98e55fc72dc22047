package orchestrator_test

import (
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

func TestTerminateRacingATimerAndAContinueAsNewEndsWithOneFinalEvent(t *testing.T) {
	const races = 1000
	r := newRig(t)
	ticking := durable.NewOrchestration[time.Duration, int]("ticking")
	r.Orchestrator(small, ticking.Bind(func(ctx *durable.Context, wait time.Duration) (int, error) {
		if wait%2 == 1 { // with a timer to clear, the old run's end is stored by itself
			ctx.After(time.Hour)
		}
		if err := ctx.Sleep(wait); err != nil {
			return 0, err
		}
		return ticking.ContinueAsNew(time.Hour)
	}))

	var racers errgroup.Group
	var continued atomic.Int32
	racers.SetLimit(50)
	for i := range races {
		racers.Go(func() error {
			id, wait := strconv.Itoa(i), time.Duration(i%20)*time.Millisecond+time.Duration(i/20%2)
			if i%100 == 0 {
				wait = time.Minute // so that terminate wins some races on any machine
			}
			if _, err := client.Start(r.Ctx, r.Client, ticking, wait, client.WithID(id)); err != nil {
				return err
			}
			_, err := r.Client.Terminate(r.Ctx, id, "")
			return err
		})
	}
	require.NoError(t, racers.Wait())

	r.Until("no timer is left", func() bool { return r.storedTimers() == 0 })
	for i := range races {
		racers.Go(func() error {
			history, err := r.Client.History(r.Ctx, strconv.Itoa(i))
			if err != nil {
				return err
			}
			assert.Equal(t, history[len(history)-1:], testenv.OfType(history, events.ExecutionTerminated), i)
			assert.Empty(t, testenv.OfType(history, events.ContinueAsNew), i)
			if history[0].Lineage != nil {
				continued.Add(1)
			}
			return nil
		})
	}
	require.NoError(t, racers.Wait())
	assert.True(t, 0 < continued.Load() && continued.Load() < races, "each side wins some races, not %d of %d", continued.Load(), races)
}
