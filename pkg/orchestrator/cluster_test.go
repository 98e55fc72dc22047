package orchestrator_test

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/load"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/worker"
)

func TestOnAClusterEveryTaskIsDeliveredOnce(t *testing.T) {
	const count = 300
	t.Parallel()
	nc, err := nats.Connect(testenv.Cluster(t)[0].ClientURL())
	require.NoError(t, err)
	t.Cleanup(nc.Close)
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	t.Cleanup(cancel)
	env := &testenv.Env{T: t, Ctx: ctx, Conn: nc, Log: slog.New(slog.DiscardHandler), Address: nc.ConnectedUrl()}
	var h *hub.Hub
	env.Until("the cluster can place streams", func() bool {
		h, err = hub.Open(ctx, nc, testenv.Hub, hub.Options{})
		return err == nil
	})
	require.Equal(t, 3, h.History.CachedInfo().Config.Replicas)
	env.Client, err = client.New(ctx, nc, testenv.Hub)
	require.NoError(t, err)

	runs, twice := new(atomic.Int32), durable.NewOrchestration[int, int]("twice")
	bindings := basics(runs, twice.Bind(func(ctx *durable.Context, n int) (int, error) {
		n, _ = step.Call(ctx, n)
		_ = ctx.Sleep(600 * time.Millisecond)
		return step.Call(ctx, n)
	}))
	env.Orchestrator(orchestrator.Config{Partitions: 2}, bindings...)
	env.Worker(worker.Config{Concurrency: 4}, bindings...)
	require.NoError(t, load.Each(ctx, count, 100, func(ctx context.Context, n int) error {
		run, err := client.Start(ctx, env.Client, twice, n)
		if err != nil {
			return err
		}
		if got, err := run.Result(ctx); err != nil || got != n+2 {
			return fmt.Errorf("got %d for %d: %w", got, n, err)
		}
		return nil
	}))
	require.EqualValues(t, 2*count, runs.Load())
	consumer, err := h.Tasks.Consumer(ctx, step.Name())
	require.NoError(t, err)
	delivered := consumer.CachedInfo().Delivered
	require.Equal(t, delivered.Stream, delivered.Consumer, "a task was delivered again")
}
