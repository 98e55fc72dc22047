package service_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/testport"
	"github.com/durajet/durajet/internal/testproc"
)

// posingAs stands in front of a server, and changes the version that it gives.
func posingAs(t *testing.T, version, address string) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	relay := func(client net.Conn) {
		defer client.Close()
		upstream := must(net.Dial("tcp", address))
		go func() { _, _ = io.Copy(upstream, client); _ = upstream.Close() }()
		for answers := bufio.NewReader(upstream); ; {
			line, err := answers.ReadString('\n')
			if err != nil {
				return
			}
			if strings.HasPrefix(line, "INFO {") {
				line = strings.Replace(line, server.VERSION, version, 1)
			}
			_, _ = io.WriteString(client, line)
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return listener.Addr().String()
}

func TestAServerThatWillNotDoGetsAdvice(t *testing.T) {
	t.Parallel()
	address := guardedServer(t, "")
	refused(t, "version 2.11.17; upgrade it to 2.12 or later", posingAs(t, "2.11.17", address))
	refused(t, "version 2.9.25; upgrade", posingAs(t, "2.9.25", address))
	admitted(t, posingAs(t, "2.12.0-RC.1", address))
	refused(t, "raise it to 1mb", guardedServer(t, "max_payload: 64KB"))
	refused(t, "server has no jetstream; add", startServer(t, t.TempDir(), "").Addr().String())
	refused(t, "account has no jetstream; give", guardedServer(t, "accounts { a: { users: [{user: bob, password: "+secret+"}] } }"),
		"--user", "bob", "--password", secret)
	assert.Contains(t, testproc.Command(t, "worker", "--server", guardedServer(t, ""), "--replicas", "3").Begin().Expect(1).Printed(), "set replicas lower")
	assert.Contains(t, testproc.Command(t, "durajet", "list", "--server", testport.FreeAddress()).Expect(1).Printed(), "name another with --server")
}

func replicasOfEachStream(t *testing.T, url string) (counts []int) {
	nc := must(nats.Connect(url))
	defer nc.Close()
	for stream := range must(jetstream.New(nc)).ListStreams(t.Context()).Info() {
		counts = append(counts, stream.Config.Replicas)
	}
	require.NotEmpty(t, counts)
	return counts
}

func TestOnAClusterOfTwoANewHubWaitsForTheThird(t *testing.T) {
	t.Parallel()
	c := newCluster(t, t.TempDir(), "", 2)
	url := c.servers[0].ClientURL()
	w := testproc.Command(t, "worker", "--server", url).Begin()
	w.UntilPrinted("3 replicas need a cluster of 3 servers")
	c.grow()
	w.UntilPrinted("worker ready")
	assert.Subset(t, []int{3}, replicasOfEachStream(t, url))
}

func TestALoneLeafNodeIsNoCluster(t *testing.T) {
	t.Parallel()
	url := guardedServer(t, fmt.Sprintf("server_name: edge\nleafnodes { remotes: [{url: \"nats://%s\"}] }", testport.FreeAddress()))
	testproc.Command(t, "worker", "--server", url).Begin().UntilPrinted("worker ready")
	assert.Subset(t, []int{1}, replicasOfEachStream(t, url))
}

func TestRolesRideOutOutagesFromTheirStartOn(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.StopServer()
	o, w := role(e, "orchestrator").Begin(), role(e, "worker").Begin()
	o.UntilPrinted("waiting for NATS; start it")
	w.UntilPrinted("waiting for NATS; start it")
	for outage := 1; outage <= 2; outage++ {
		e.StartServer()
		e.Until("the client is back", e.Conn.IsConnected)
		greeting, err := testenv.Call(e, examples.Hello, "Tokyo")
		require.NoError(t, err)
		require.Equal(t, "Hello, Tokyo!", greeting)
		e.StopServer()
		e.Until("both roles notice", func() bool { return strings.Count(o.Printed()+w.Printed(), "lost NATS") == 2*outage })
	}
	for _, p := range []*testproc.Process{o, w} {
		require.NoError(t, p.Process.Signal(syscall.SIGTERM))
		p.Expect(0)
	}
}

func TestAFrozenServerIsWaitedFor(t *testing.T) {
	t.Parallel()
	mute := must(net.Listen("tcp", "127.0.0.1:0")) // the kernel accepts, and nothing greets
	defer mute.Close()
	testproc.Command(t, "worker", "--server", mute.Addr().String()).Begin().UntilPrinted("waiting for NATS")
}

func TestTheShippedServersListenOnLoopback(t *testing.T) {
	t.Setenv("SERVER_NAME", "nats-1")
	for _, path := range []string{"../../configs/nats.conf", "../../configs/nats-cluster.conf", "../../starter/nats.conf"} {
		options := must(server.ProcessConfigFile(path))
		assert.True(t, options.Cluster.Port == 0 || options.Cluster.Host == "127.0.0.1")
		assert.Equal(t, []string{"127.0.0.1", "127.0.0.1"}, []string{options.Host, options.HTTPHost})
		assert.True(t, options.SyncAlways)
	}
}

func TestTheStarterHasTheSameHealthCheck(t *testing.T) {
	assert.Equal(t, string(must(os.ReadFile("../../configs/nats-health.sh"))), string(must(os.ReadFile("../../starter/nats-health.sh"))))
}
