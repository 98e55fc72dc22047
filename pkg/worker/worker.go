// Package worker is the role that runs activities. Run as many workers as you like; each takes tasks as it
// has room for them.
package worker

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/gate"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/metrics"
	"github.com/durajet/durajet/internal/presence"
	"github.com/durajet/durajet/internal/tracing"
	"github.com/durajet/durajet/pkg/durable"
)

// The defaults of Config.
const (
	DefaultConcurrency  = 256
	DefaultDrainTimeout = 25 * time.Second
)

// Config tunes a worker. Only Hub is required; zero values take the defaults.
type Config struct {
	Hub string
	// Replicas is how many NATS servers keep the streams of a new hub. Zero means 3 on a cluster, else 1.
	Replicas int
	// Concurrency is how many tasks of each activity run at once, so that a backlog of one delays no other.
	Concurrency int
	// DrainTimeout is how long running activities have to finish once the context ends. Those that take
	// longer are cancelled and move to another worker, which spends no attempt.
	DrainTimeout time.Duration
	// Logger takes the worker's log. Nil means slog.Default.
	Logger *slog.Logger
	// Metrics, if set, takes the metrics of docs/monitoring.md. Several roles can share one.
	Metrics prometheus.Registerer
	// Traces makes the spans of instances that were started with a traceparent. Nil means the global provider.
	Traces trace.TracerProvider
	// Ready, if set, is called once the worker takes tasks.
	Ready func()
}

// Run serves the activities among the bindings with default settings until ctx ends. It creates the hub if need be.
func Run(ctx context.Context, nc *nats.Conn, hub string, bindings ...durable.Binding) error {
	return Config{Hub: hub}.Run(ctx, nc, bindings...)
}

// Run serves activities until ctx ends, then drains and returns nil. It rides out NATS outages for as long as
// nc keeps reconnecting, so connect with nats.MaxReconnects(-1).
func (c Config) Run(ctx context.Context, nc *nats.Conn, bindings ...durable.Binding) error {
	if err := c.run(ctx, nc, bindings); ctx.Err() == nil {
		return err
	}
	return nil
}

func (c Config) run(ctx context.Context, nc *nats.Conn, bindings []durable.Binding) error {
	if c.Replicas < 0 || c.Concurrency < 0 || c.DrainTimeout < 0 {
		return errors.New("worker: Replicas, Concurrency and DrainTimeout must not be negative")
	}
	log := cmp.Or(c.Logger, slog.Default()).With("hub", c.Hub)
	registry, err := durable.NewRegistry(log, bindings...)
	if err != nil {
		return err
	}
	if len(registry.Activities()) == 0 {
		return errors.New("a worker needs at least one activity: pass its Bind")
	}
	h, err := hub.Open(ctx, nc, c.Hub, hub.Options{Replicas: c.Replicas})
	if err != nil {
		return err
	}
	leave, err := presence.Announce(h, registry.Activities())
	if err != nil {
		return err
	}
	defer leave()
	set, err := metrics.On(c.Metrics)
	if err != nil {
		return err
	}
	defer set.Connection("worker", nc)()
	runner, err := attempt.NewRunner(h, registry, new(gate.Views), log, tracing.New(c.Traces, c.Hub).Attempt, set.Attempts(c.Hub, registry.Activities()))
	if err != nil {
		return err
	}
	defer func() {
		runner.Drain(cmp.Or(c.DrainTimeout, DefaultDrainTimeout))
		_ = nc.FlushTimeout(time.Second) // a lost acknowledgement costs a redelivery and a claim
	}()

	var queues []*queue
	for _, name := range registry.Activities() {
		q := newQueue(h, runner, log, name, cmp.Or(c.Concurrency, DefaultConcurrency))
		if err := q.attach(ctx); err != nil {
			return err
		}
		queues = append(queues, q)
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, q := range queues {
		group.Go(func() error { return q.serve(ctx) })
	}
	log.Info("worker ready", "activities", len(queues))
	if c.Ready != nil {
		c.Ready()
	}
	return group.Wait()
}
