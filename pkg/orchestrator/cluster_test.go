package orchestrator_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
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

func startCluster(t *testing.T) (servers []*server.Server) {
	t.Helper()
	var ports []int
	var routes []string
	for range 3 {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		require.NoError(t, err)
		address, _ := listener.Addr().(*net.TCPAddr)
		ports, routes = append(ports, address.Port), append(routes, "nats://"+address.String())
		require.NoError(t, listener.Close())
	}
	for i, port := range ports {
		s, err := server.NewServer(&server.Options{
			ServerName: fmt.Sprint("s", i), Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true,
			JetStream: true, StoreDir: t.TempDir(), SyncAlways: true,
			Cluster: server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: port}, Routes: server.RoutesFromStr(strings.Join(routes, ",")),
		})
		require.NoError(t, err)
		s.Start()
		t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
		servers = append(servers, s)
	}
	require.Eventually(t, func() bool {
		return slices.ContainsFunc(servers, func(s *server.Server) bool { return s.JetStreamIsLeader() && len(s.JetStreamClusterPeers()) == 3 })
	}, testenv.Patience, 20*time.Millisecond)
	return servers
}

func TestOnAClusterEveryTaskIsDeliveredOnce(t *testing.T) {
	const count = 300
	t.Parallel()
	nc, err := nats.Connect(startCluster(t)[0].ClientURL())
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
