package testenv

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testport"
)

// Cluster starts three servers, which stop with the test, and waits until they have a leader.
func Cluster(t testing.TB) (servers []*server.Server) {
	t.Helper()
	var ports []int
	var routes []string
	for range 3 {
		port := testport.Free()
		ports, routes = append(ports, port), append(routes, fmt.Sprint("nats://127.0.0.1:", port))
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
		require.True(t, s.ReadyForConnections(Patience), "server %d does not listen", i)
		servers = append(servers, s)
	}
	UntilLed(t, servers)
	return servers
}

// UntilLed waits until one of a cluster's servers leads it, and can place streams on them all.
func UntilLed(t testing.TB, servers []*server.Server) {
	t.Helper()
	require.Eventually(t, func() bool {
		return slices.ContainsFunc(servers, func(s *server.Server) bool { return len(s.JetStreamClusterPeers()) == len(servers) })
	}, Patience, 20*time.Millisecond)
}
