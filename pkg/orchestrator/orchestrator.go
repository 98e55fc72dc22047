// Package orchestrator is the role that runs orchestrations. Replicas share a hub's partitions among
// themselves; run as many as you like, with the same code except during a deploy.
package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nuid"
	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/semaphore"

	"github.com/durajet/durajet/internal/api"
	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/metrics"
	"github.com/durajet/durajet/internal/notices"
	"github.com/durajet/durajet/internal/tracing"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
	"github.com/durajet/durajet/pkg/timers"
)

// The defaults of Config.
const (
	DefaultCacheBytes       = 128 << 20
	DefaultTurnTimeout      = 5 * time.Second
	DefaultMaxEvents        = replay.DefaultMaxEvents
	DefaultLocalConcurrency = 1000
	DefaultDrainTimeout     = 25 * time.Second
)

// heapFloor is allocated and never touched. Turns make much garbage and keep little, so on a smaller heap the
// collector would run many times a second, scanning every instance's stack. The price is as much more garbage.
const heapFloor = 24 << 20

// MaxPartitions keeps a hub well within the 1,000 consumers that a stream allows.
const MaxPartitions = 256

// Config tunes an orchestrator. Only Hub is required; zero values take the defaults.
type Config struct {
	Hub string
	// Partitions is fixed when a hub is first used. Zero accepts the hub's count, and gives a new hub 16.
	Partitions int
	// Replicas is how many NATS servers keep the streams of a new hub. Zero means 3 on a cluster, else 1.
	Replicas int
	// CacheBytes bounds the instances that are kept in memory between turns, by an estimate of their size.
	CacheBytes int
	// TurnTimeout is how long code may run without waiting before its instance is blocked.
	TurnTimeout time.Duration
	// MaxEvents is the length at which a run is blocked.
	MaxEvents int
	// LocalConcurrency is how many calls of each local activity run at once.
	LocalConcurrency int
	// DrainTimeout is how long local activities have to finish once the context ends.
	DrainTimeout time.Duration
	// Retention is how long finished instances and rejections are kept. Zero keeps them for ever. If
	// replicas differ, the longest holds.
	Retention time.Duration
	// Build tells this replica's code from that of others during a rolling deploy. Empty means a checksum of
	// the program and its versions.
	Build string
	// Logger takes the engine's log and the orchestrations'. Nil means slog.Default.
	Logger *slog.Logger
	// Metrics, if set, takes the metrics of docs/monitoring.md. Several roles can share one.
	Metrics prometheus.Registerer
	// Traces makes the spans of instances that were started with a traceparent. Nil means the global provider.
	Traces trace.TracerProvider
	// Ready, if set, is called once the orchestrator has joined its hub.
	Ready func()
}

// Run serves a hub with default settings until ctx ends. It creates the hub if need be. The bindings are the
// orchestrations, and the activities that they call locally.
func Run(ctx context.Context, nc *nats.Conn, hub string, bindings ...durable.Binding) error {
	return Config{Hub: hub}.Run(ctx, nc, bindings...)
}

// Run serves the hub until ctx ends, then hands its partitions over and returns nil. It rides out NATS
// outages for as long as nc keeps reconnecting, so connect with nats.MaxReconnects(-1).
func (c Config) Run(ctx context.Context, nc *nats.Conn, bindings ...durable.Binding) error {
	e, err := newEngine(ctx, c, nc, bindings)
	if err != nil {
		return unlessStopped(ctx, err)
	}
	defer e.locals.Drain(e.DrainTimeout)
	defer e.meters.Report(e.cachedBytes.Load, e.CacheBytes)()
	stopAPI, err := api.Serve(ctx, nc, c.Hub)
	if err != nil {
		return unlessStopped(ctx, err)
	}
	defer stopAPI()
	defer runtime.KeepAlive(make([]byte, heapFloor))
	return newCoordinator(e).run(ctx)
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil //nolint:nilerr // Being stopped is no failure.
	}
	return err
}

// engine is what the partitions of one replica share.
type engine struct {
	Config
	history.Store
	process     *instance.Process
	parcels     *semaphore.Weighted
	id          string
	log         *slog.Logger
	hub         *hub.Hub
	partitions  int
	registry    *durable.Registry
	timers      *timers.Store
	locals      *attempt.Runner
	notices     *notices.Publisher
	meters      *metrics.Orchestrator
	packer      attempt.Packer
	localQueues map[string]*localQueue

	cachedBytes atomic.Int64  // of the idle instances of all partitions
	routed      atomic.Uint64 // the intake is known to be in the inbox up to here
}

func newEngine(ctx context.Context, c Config, nc *nats.Conn, bindings []durable.Binding) (_ *engine, err error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	c.CacheBytes = cmp.Or(c.CacheBytes, DefaultCacheBytes)
	c.TurnTimeout = cmp.Or(c.TurnTimeout, DefaultTurnTimeout)
	c.LocalConcurrency = cmp.Or(c.LocalConcurrency, DefaultLocalConcurrency)
	c.DrainTimeout = cmp.Or(c.DrainTimeout, DefaultDrainTimeout)
	e := &engine{Config: c, id: nuid.Next(), parcels: semaphore.NewWeighted(parcelTurns), localQueues: map[string]*localQueue{}}
	e.log = cmp.Or(c.Logger, slog.Default()).With("hub", c.Hub)
	if e.registry, err = durable.NewRegistry(e.log, instance.WithBuiltIns(bindings)...); err != nil {
		return nil, err
	}
	if len(slices.DeleteFunc(e.registry.Orchestrations(), events.IsReserved)) == 0 {
		return nil, errors.New("an orchestrator needs at least one orchestration: pass its Bind")
	}
	if e.Build == "" {
		if e.Build, err = buildID(e.registry); err != nil {
			return nil, err
		}
	}
	e.process = &instance.Process{Registry: e.registry, MaxEvents: c.MaxEvents, Log: e.log}
	for _, name := range e.registry.Activities() {
		e.localQueues[name] = &localQueue{slots: make(chan struct{}, c.LocalConcurrency)}
	}
	if e.hub, err = hub.Open(ctx, nc, c.Hub, hub.Options{Replicas: c.Replicas}); err != nil {
		return nil, err
	}
	e.notices = notices.New(e.hub)
	e.Store = history.StoreOf(e.hub)
	e.hub.Tasks.JoinWith(e.packer.Join)
	if e.partitions, err = e.hub.Partitions(ctx, c.Partitions); err != nil {
		return nil, err
	}
	if e.timers, err = timers.Open(ctx, e.hub.JS, e.hub.TimerBucket()); err != nil {
		return nil, err
	}
	set, err := metrics.On(c.Metrics)
	if err != nil {
		return nil, err
	}
	tracer := tracing.New(c.Traces, c.Hub)
	e.meters = set.Orchestrator(e.hub, e.registry)
	e.process.Observe, e.process.Trace = e.meters.Turn, tracer.Turn
	e.locals, err = attempt.NewRunner(e.hub, e.registry, &e.process.Gates, e.log, tracer.Attempt, set.Attempts(c.Hub, e.registry.Activities()))
	return e, err
}

func (c Config) validate() error {
	for name, value := range map[string]int64{
		"Partitions": int64(c.Partitions), "Replicas": int64(c.Replicas), "CacheBytes": int64(c.CacheBytes),
		"TurnTimeout": int64(c.TurnTimeout), "MaxEvents": int64(c.MaxEvents),
		"LocalConcurrency": int64(c.LocalConcurrency), "DrainTimeout": int64(c.DrainTimeout), "Retention": int64(c.Retention),
	} {
		if value < 0 {
			return fmt.Errorf("orchestrator: %s must not be negative", name)
		}
	}
	if c.Partitions > MaxPartitions {
		return fmt.Errorf("orchestrator: Partitions is %d; the limit is %d", c.Partitions, MaxPartitions)
	}
	return nil
}
