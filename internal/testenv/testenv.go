// Package testenv runs a hub for a test, on a real embedded NATS server.
package testenv

import (
	"cmp"
	"context"
	"log/slog"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testport"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/embedded"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/worker"
)

// Hub is the name of the hub that an Env serves.
const Hub = "test"

// Patience bounds every wait of a test. It is generous, because tests share a machine.
const Patience = 60 * time.Second

// Env is a server and a client of its hub. Everything that it starts stops with the test.
type Env struct {
	T       testing.TB
	Ctx     context.Context // ends after Patience
	Conn    *nats.Conn
	Client  *client.Client
	Log     *slog.Logger
	Address string // of the server

	config embedded.Config
	server *embedded.Server
}

// New starts a server, with no orchestrator and no worker.
func New(t testing.TB) *Env {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	e := &Env{T: t, Ctx: ctx, Log: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))}
	e.config = embedded.Config{Dir: t.TempDir(), Port: testport.Free(), Logger: e.Log}
	e.StartServer()
	t.Cleanup(e.StopServer)
	e.Conn = e.Connect()
	var err error
	e.Client, err = client.New(ctx, e.Conn, Hub)
	require.NoError(t, err)
	return e
}

// Serve starts a server, an orchestrator and, if there are activities, a worker.
func Serve(t testing.TB, bindings ...durable.Binding) *Env {
	t.Helper()
	e := New(t)
	e.Orchestrator(orchestrator.Config{}, bindings...)
	registry, err := durable.NewRegistry(e.Log, bindings...)
	require.NoError(t, err)
	if len(registry.Activities()) > 0 {
		e.Worker(worker.Config{}, bindings...)
	}
	return e
}

// URL is the server's address. It survives a restart.
func (e *Env) URL() string { return e.Address }

// StopServer stops the server, keeping its data.
func (e *Env) StopServer() { e.server.Stop() }

// StartServer starts the server again.
func (e *Env) StartServer() {
	var err error
	e.server, err = embedded.Start(e.config)
	require.NoError(e.T, err)
	e.Address = e.server.URL()
}

// Connect opens another connection.
func (e *Env) Connect() *nats.Conn {
	nc, err := nats.Connect(e.URL(), nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond))
	require.NoError(e.T, err)
	e.T.Cleanup(nc.Close)
	return nc
}

// Process is a role on a connection of its own.
type Process struct {
	Conn *nats.Conn
	// Stop ends the role as SIGTERM does, and waits for it.
	Stop func()
}

// Crash cuts the role off from the server with no goodbye, as kill -9 does, and waits for it to stop.
func (p *Process) Crash() {
	p.Conn.Close()
	p.Stop()
}

// Orchestrator starts one, and waits until it is ready.
func (e *Env) Orchestrator(config orchestrator.Config, bindings ...durable.Binding) *Process {
	e.T.Helper()
	return e.start(func(ctx context.Context, nc *nats.Conn, ready func()) error {
		config.Hub, config.Ready = Hub, ready
		config.Logger, config.DrainTimeout = cmp.Or(config.Logger, e.Log), cmp.Or(config.DrainTimeout, time.Second)
		return config.Run(ctx, nc, bindings...)
	})
}

// Worker starts one, and waits until it is ready.
func (e *Env) Worker(config worker.Config, bindings ...durable.Binding) *Process {
	e.T.Helper()
	return e.start(func(ctx context.Context, nc *nats.Conn, ready func()) error {
		config.Hub, config.Ready = Hub, ready
		config.Logger, config.DrainTimeout = cmp.Or(config.Logger, e.Log), cmp.Or(config.DrainTimeout, time.Second)
		return config.Run(ctx, nc, bindings...)
	})
}

func (e *Env) start(run func(ctx context.Context, nc *nats.Conn, ready func()) error) *Process {
	e.T.Helper()
	nc := e.Connect()
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan struct{}), make(chan error, 1)
	go func() { ended <- run(ctx, nc, func() { close(ready) }) }()
	select {
	case <-ready:
	case err := <-ended:
		cancel()
		require.FailNow(e.T, "the role did not start", "%v", err)
	}
	stop := sync.OnceFunc(func() {
		cancel()
		if err := <-ended; !nc.IsClosed() && err != nil {
			e.T.Errorf("the role ended with %v", err)
		}
	})
	e.T.Cleanup(stop)
	return &Process{nc, stop}
}

// Until waits for a condition.
func (e *Env) Until(what string, holds func() bool) {
	e.T.Helper()
	for !holds() {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-e.Ctx.Done():
			require.FailNow(e.T, "gave up waiting until "+what)
		}
	}
}

// History returns an instance's history.
func (e *Env) History(id string) []*events.Event {
	e.T.Helper()
	history, err := e.Client.History(e.Ctx, id)
	require.NoError(e.T, err)
	return history
}

// UntilRecorded waits until an instance's history has count events of a type, and returns them all.
func (e *Env) UntilRecorded(id string, kind events.Type, count int) (found []*events.Event) {
	e.T.Helper()
	e.Until(id+" has "+strconv.Itoa(count)+" of "+string(kind), func() bool {
		history, _ := e.Client.History(e.Ctx, id)
		found = OfType(history, kind)
		return len(found) >= count
	})
	return found
}

// OfType picks the events of a type.
func OfType(history []*events.Event, kind events.Type) (found []*events.Event) {
	for _, event := range history {
		if event.Type == kind {
			found = append(found, event)
		}
	}
	return found
}

// Call starts an orchestration and waits for its result.
func Call[In, Out any](e *Env, o durable.Orchestration[In, Out], input In, options ...client.StartOption) (Out, error) {
	e.T.Helper()
	return Start(e, o, input, options...).Result(e.Ctx)
}

// Start starts an orchestration.
func Start[In, Out any](e *Env, o durable.Orchestration[In, Out], input In, options ...client.StartOption) *client.Run[Out] {
	e.T.Helper()
	run, err := client.Start(e.Ctx, e.Client, o, input, options...)
	require.NoError(e.T, err)
	return run
}
