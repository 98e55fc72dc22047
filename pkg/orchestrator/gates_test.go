package orchestrator_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/gate"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
	"github.com/durajet/durajet/pkg/worker"
)

func startMany(r rig, count int) (runs []*client.Run[int]) {
	for n := range count {
		runs = append(runs, testenv.Start(r.Env, oneStep, n))
	}
	return runs
}

func (r rig) untilGate(holds func(client.Gate) bool) {
	r.Until("the gate has changed", func() bool {
		gates, err := r.Client.Gates(r.Ctx)
		require.NoError(r.T, err)
		return len(gates) == 1 && holds(gates[0])
	})
}

func TestALimitHoldsAcrossWorkers(t *testing.T) {
	r := newRig(t)
	var open, over atomic.Int32
	release := make(chan struct{})
	bindings := []durable.Binding{
		oneStep.Bind(step.WithLimit(durable.Limit{AtOnce: 3}).Call),
		step.Bind(func(_ context.Context, n int) (int, error) {
			if open.Add(1) > 3 {
				over.Add(1)
			}
			defer open.Add(-1)
			<-release
			return n, nil
		}),
	}
	r.Orchestrator(small, bindings...)
	r.Worker(worker.Config{}, bindings...)
	r.Worker(worker.Config{}, bindings...)
	runs := startMany(r, 40)
	r.untilGate(func(g client.Gate) bool { return g.Waiting == 37 && open.Load() == 3 })
	close(release)
	for n, run := range runs {
		require.Equal(t, n, result(r, run))
	}
	require.Zero(t, over.Load())
}

func TestAnOpenBreakerHoldsTasksAndSpendsNoAttempts(t *testing.T) {
	r := newRig(t)
	var calls atomic.Int32
	var up atomic.Bool
	guarded := step.WithBreaker(durable.Breaker{Failures: 3, Cooldown: 50 * time.Millisecond, Ramp: 100 * time.Millisecond})
	bindings := []durable.Binding{
		oneStep.Bind(guarded.WithRetry(retry.Policy{FirstInterval: time.Second, MaxAttempts: 2}).Call),
		step.Bind(func(_ context.Context, n int) (int, error) {
			if calls.Add(1); !up.Load() {
				return 0, errors.New("down")
			}
			return n, nil
		}),
	}
	r.Orchestrator(small, bindings...)
	r.Worker(worker.Config{}, bindings...)
	runs := startMany(r, 5)
	r.untilGate(func(g client.Gate) bool { return g.State != gate.Closed && g.Reason == "down" })
	r.Until("probes have failed more often than the policy allows", func() bool { return calls.Load() > 30 })
	up.Store(true)
	for n, run := range runs {
		require.Equal(t, n, result(r, run))
	}
	r.untilGate(func(g client.Gate) bool { return g.State == gate.Closed })
}

// queued starts instances whose tasks have passed their gate, while no worker is up.
func (r rig) queued(count int) []*client.Run[int] {
	runs := startMany(r, count)
	for _, run := range runs {
		r.Until("its task is with the workers", func() bool {
			status, err := r.Client.Status(r.Ctx, run.ID)
			return err == nil && len(status.WaitingOn) == 1 && status.WaitingOn[0].Kind == events.WaitActivity
		})
	}
	return runs
}

func TestTasksThatWereQueuedWhenABreakerOpenedGoBackToIt(t *testing.T) {
	r := newRig(t)
	var calls atomic.Int32
	r.Orchestrator(small, oneStep.Bind(step.WithBreaker(durable.Breaker{}).Call))
	runs := r.queued(10)
	_, err := r.Client.OpenBreaker(r.Ctx, step.Name(), "", "")
	require.NoError(t, err)
	r.untilPast(time.Now().Add(time.Second)) // a new worker has heard no notice, and claims only older tasks

	r.Worker(worker.Config{}, basics(&calls)...)
	r.untilGate(func(g client.Gate) bool { return g.Waiting == 10 })
	require.Zero(t, calls.Load())
	_, err = r.Client.CloseBreaker(r.Ctx, step.Name(), "")
	require.NoError(t, err)
	for n, run := range runs {
		require.Equal(t, n+1, result(r, run))
	}
	require.EqualValues(t, 10, calls.Load())
}

func TestABacklogKeepsToItsRateWhenWorkersReturn(t *testing.T) {
	r := newRig(t)
	r.Orchestrator(small, oneStep.Bind(step.WithLimit(durable.Limit{PerSecond: 10}).Call))
	runs := r.queued(6)
	r.untilPast(time.Now().Add(time.Second + 10*time.Millisecond))

	began := time.Now()
	r.Worker(worker.Config{}, basics(new(atomic.Int32))...)
	for _, run := range runs {
		result(r, run)
	}
	require.Greater(t, time.Since(began), 450*time.Millisecond)
}

func TestPurgedInstancesGiveTheirPlacesBack(t *testing.T) {
	r := newRig(t)
	r.Orchestrator(small, oneStep.Bind(step.WithLimit(durable.Limit{AtOnce: 2}).Call))
	runs := startMany(r, 6)
	r.untilGate(func(g client.Gate) bool { return g.Waiting == 4 })
	for _, run := range runs {
		_, err := r.Client.Terminate(r.Ctx, run.ID, "")
		require.NoError(t, err)
		_, err = r.Client.Purge(r.Ctx, run.ID)
		require.NoError(t, err)
	}
	r.untilGate(func(g client.Gate) bool { return g.Waiting+g.Running == 0 })
}

func TestAGateIsNoneOfTheUsersInstances(t *testing.T) {
	r := newRig(t)
	id := events.GateID(step.Name(), "")
	notices, err := r.hub.JS.CreateConsumer(r.Ctx, "DURAJET_"+testenv.Hub+"_NOTICES", jetstream.ConsumerConfig{Durable: "all"})
	require.NoError(t, err)
	r.publish("start.one-step."+id, "1")
	r.Orchestrator(small, oneStep.Bind(step.Local().WithLimit(durable.Limit{AtOnce: 1}).Call), step.Bind(func(_ context.Context, n int) (int, error) { return n, nil }))
	r.Until("the start is rejected", func() bool { return r.count(r.hub.Rejected, "rejected.>") == 1 })
	run := testenv.Start(r.Env, oneStep, 7)
	require.Equal(t, 7, result(r, run))

	listed, err := r.Client.List(r.Ctx, client.Filter{})
	require.NoError(t, err)
	require.Len(t, listed, 1)
	overview, err := r.Client.Overview(r.Ctx)
	require.NoError(t, err)
	require.Equal(t, map[string]int{oneStep.Name(): 1}, overview.Names)
	require.Equal(t, [2]int{1, 0}, [2]int{overview.Total, overview.Counts[events.Running]})
	for _, kind := range []string{"started", "completed"} {
		notice, err := notices.Next(jetstream.FetchMaxWait(testenv.Patience))
		require.NoError(t, err)
		require.Equal(t, r.hub.Of(hub.Notice, kind, oneStep.Name()), notice.Subject())
	}
	_, err = r.Client.Terminate(r.Ctx, id, "")
	require.ErrorContains(t, err, "keeps a limit or a breaker")
}
