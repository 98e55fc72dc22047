package durable_test

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// A synctest bubble fails if a goroutine that it started is left behind.

func TestEvictionRunsDeferredCodeAndRecordsNothingOfIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var entered, left, swallowed atomic.Int32
		branch := func(ctx *durable.Context) (string, error) {
			entered.Add(1)
			defer left.Add(1)
			defer func() {
				if recover() != nil {
					swallowed.Add(1)
				}
				durable.SideEffect(ctx, func() int { return 1 })
				durable.Go(ctx, ping.Wait)
				_, _ = echo.Call(ctx, "cleanup")
				swallowed.Add(1)
			}()
			timer := ctx.After(time.Hour)
			defer timer.Cancel()
			return "", timer.Await(ctx)
		}
		hub, run := start(t, func(ctx *durable.Context) (string, error) {
			durable.Go(ctx, branch)
			return branch(ctx)
		})

		run.Evict()
		synctest.Wait()

		assert.Positive(t, entered.Load())
		assert.Equal(t, entered.Load(), left.Load())
		assert.Zero(t, swallowed.Load())
		assert.Equal(t, []string{"ExecutionStarted", "TimerCreated", "TimerCreated"}, run.Types())
		assert.Equal(t, 2, hub.Timers())
	})
}

func TestEndedAndBlockedRunsLeaveNoGoroutine(t *testing.T) {
	for want, last := range map[events.Phase]func(){events.Completed: func() {}, events.Blocked: func() { panic("boom") }} {
		synctest.Test(t, func(t *testing.T) {
			var waiting atomic.Int32
			_, run := start(t, func(ctx *durable.Context) (string, error) {
				durable.Go(ctx, func(ctx *durable.Context) (string, error) {
					waiting.Add(1)
					defer waiting.Add(-1)
					defer func() { panic("while leaving") }()
					return ping.Wait(ctx)
				})
				_, err := echo.Call(ctx, "")
				durable.Go(ctx, ping.Wait) // never gets a turn
				last()
				return "", err
			})

			synctest.Wait()

			requirePhase(t, want, run)
			assert.Zero(t, waiting.Load())
		})
	}
}
