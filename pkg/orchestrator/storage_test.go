package orchestrator_test

import (
	"context"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/worker"
)

func TestTrimmingKeepsWhatNoConsumerHasAcknowledged(t *testing.T) {
	r, runs := newRig(t), new(atomic.Int32)
	unserved := durable.NewActivity[int, int]("unserved")
	neglected := durable.NewOrchestration[int, int]("neglected")
	r.Orchestrator(small, basics(runs, neglected.Bind(unserved.Call))...)
	r.Worker(worker.Config{}, basics(runs)...)
	waiting := testenv.Start(r.Env, neglected, 7)
	for n := range 20 {
		r.publish("start.one-step."+strconv.Itoa(n), "1")
		result(r, client.Attach(r.Client, oneStep, strconv.Itoa(n)))
	}
	r.Until("all that is done is trimmed", func() bool {
		return r.count(r.hub.Intake, ">")+r.count(r.hub.Inbox, ">")+r.count(r.hub.Tasks, "task.step") == 0
	})
	require.Equal(t, 1, r.count(r.hub.Tasks, ">"))
	r.Worker(worker.Config{}, unserved.Bind(func(_ context.Context, n int) (int, error) { return -n, nil }))
	require.Equal(t, -7, result(r, waiting))
}

func (r rig) storedTimers() (count int) {
	bucket, err := hub.OpenBucket(r.Ctx, r.hub.JS, r.hub.TimerBucket())
	require.NoError(r.T, err)
	require.NoError(r.T, bucket.Each(r.Ctx, "*.*.*.*", func(*stream.Msg) error { count++; return nil }))
	return count
}

func TestContinueAsNewCarriesWhatTheOldRunKnew(t *testing.T) {
	for name, leavesATimer := range map[string]bool{"in one turn": false, "after sending the old run's effects": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			gather := durable.NewOrchestration[[]int, []int]("gather")
			binding := gather.Bind(func(ctx *durable.Context, got []int) ([]int, error) {
				if leavesATimer {
					ctx.After(time.Hour)
				}
				n, err := number.Wait(ctx)
				if err != nil {
					return nil, err
				}
				return gather.ContinueAsNew(append(got, n))
			})
			gathered := func(want []int) {
				r.Until("all are gathered", func() bool {
					status, err := r.Client.Status(r.Ctx, "g")
					require.NoError(t, err)
					got, err := events.DecodePayload[[]int](status.Input)
					require.NoError(t, err)
					if len(got) >= len(want) {
						require.Equal(t, want, got)
					}
					return len(got) >= len(want)
				})
			}
			first := r.Orchestrator(small, binding)
			testenv.Start(r.Env, gather, nil, client.WithID("g"))
			r.raise("g", 0, client.WithKey("zero"))
			for n := 1; n < 100; n++ {
				r.publish("raise.g.number", strconv.Itoa(n))
			}
			gathered(upTo(100))
			first.Crash()
			r.rewind()

			r.Orchestrator(small, binding)
			r.raise("g", 0, client.WithKey("zero"))
			r.raise("g", 100)
			gathered(upTo(101))
			require.Equal(t, 1, r.count(r.hub.History, ">"))
			if leavesATimer {
				r.Until("only the last run's timer is stored", func() bool { return r.storedTimers() == 1 })
			}
		})
	}
}

func TestAnInstanceThatOnlyContinuesCanBeTerminated(t *testing.T) {
	r := newRig(t)
	forever := durable.NewOrchestration[int, int]("forever")
	r.Orchestrator(small, forever.Bind(func(_ *durable.Context, n int) (int, error) { return forever.ContinueAsNew(n + 1) }))
	run := testenv.Start(r.Env, forever, 0)
	_, err := r.Client.Terminate(r.Ctx, run.ID, "enough")
	require.NoError(t, err)
	_, err = run.Result(r.Ctx)
	require.ErrorIs(t, err, durable.ErrTerminated)
}

func TestCancellingATimerRemovesItsRecord(t *testing.T) {
	r := newRig(t)
	r.Orchestrator(small, basics(new(atomic.Int32))...)
	run := testenv.Start(r.Env, nap, 10*365*24*time.Hour)
	require.Equal(t, 1, r.storedTimers())
	_, err := r.Client.Cancel(r.Ctx, run.ID, "")
	require.NoError(t, err)
	require.Zero(t, r.storedTimers())
	require.Len(t, testenv.OfType(r.History(run.ID), events.TimerCancelled), 1)
}

func TestATurnLargerThanAMessageIsStoredAndReplayed(t *testing.T) {
	const width = 600
	r := newRig(t)
	measure := durable.NewActivity[string, int]("measure")
	wide := durable.NewOrchestration[int, int]("wide")
	bindings := []durable.Binding{
		measure.Bind(func(_ context.Context, text string) (int, error) { return len(text), nil }),
		wide.Bind(func(ctx *durable.Context, size int) (sum int, _ error) {
			var calls []*durable.Future[int]
			for range width {
				calls = append(calls, measure.Start(ctx, strings.Repeat("x", size)))
			}
			sizes, err := durable.All(ctx, calls...)
			for _, size := range sizes {
				sum += size
			}
			return sum, err
		}),
	}
	first := r.Orchestrator(small, bindings...)
	run := testenv.Start(r.Env, wide, 4096)
	first.Stop()
	r.Orchestrator(small, bindings...)
	r.Worker(worker.Config{}, bindings...)
	require.Equal(t, width*4096, result(r, run))
	require.Len(t, r.History(run.ID), 2*width+2)
}

func TestTheCacheIsBounded(t *testing.T) {
	r, alive, config := newRig(t), new(atomic.Int32), small
	config.CacheBytes = 200 << 10
	idle := durable.NewOrchestration[int, int]("idle")
	r.Orchestrator(config, idle.Bind(func(ctx *durable.Context, _ int) (int, error) {
		alive.Add(1)
		defer alive.Add(-1)
		return number.Wait(ctx)
	}))
	var started []*client.Run[int]
	for range 100 {
		started = append(started, testenv.Start(r.Env, idle, 0))
	}
	r.Until("most have left memory", func() bool { return alive.Load() <= 25 })
	for n, run := range started {
		r.raise(run.ID, n)
		require.Equal(t, n, result(r, run))
	}
}

func TestALongHistoryOfSmallPayloadsStaysInASmallCache(t *testing.T) {
	const instances, steps = 8, 150
	r, replays, config := newRig(t), new(atomic.Int32), small
	config.CacheBytes = 256 << 10 // a third of what the histories come to
	loop := durable.NewOrchestration[int, int]("loop")
	bindings := basics(new(atomic.Int32), loop.Bind(func(ctx *durable.Context, n int) (_ int, err error) {
		for replays.Add(1); n < steps && err == nil; {
			n, err = step.Call(ctx, n)
		}
		return n, err
	}))
	r.Orchestrator(config, bindings...)
	r.Worker(worker.Config{}, bindings...)
	var started []*client.Run[int]
	for range instances {
		started = append(started, testenv.Start(r.Env, loop, 0))
	}
	for _, run := range started {
		require.Equal(t, steps, result(r, run))
	}
	require.EqualValues(t, instances, replays.Load())
}
