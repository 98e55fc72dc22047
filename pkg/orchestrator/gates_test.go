package orchestrator_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/gate"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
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
