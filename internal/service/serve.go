package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/durajet/durajet/internal/config"
	"github.com/durajet/durajet/internal/connect"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/metrics"
)

// serve runs a role until ctx ends, which is no error at any stage.
func serve(ctx context.Context, program config.Program, settings *config.Settings, role Role) error {
	var serving atomic.Pointer[nats.Conn] // nil until the role is ready
	defer ExportTraces("durajet-"+string(program), slog.Default())()
	set, err := metrics.On(Metrics(settings))
	if err != nil {
		return err
	}
	defer set.Connection(string(program), nil)()
	if settings.Health != "" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", settings.Health)
		if err != nil {
			return fmt.Errorf("health: %w", err)
		}
		routes := http.NewServeMux()
		HandleHealth(routes, func() bool {
			nc := serving.Load()
			return nc != nil && nc.IsConnected() && ctx.Err() == nil
		})
		routes.Handle("GET /metrics", metrics.Handler())
		defer ServeHTTP(listener, routes)()
		slog.Info("serving health checks", "address", listener.Addr().String())
	}

	nc, err := connect.Patiently(ctx, settings.Connection, "durajet "+string(program), slog.Default())
	if err == nil {
		defer nc.Close()
		slog.Info("connected to NATS", "server", settings.Address())
		roaming, stopRoaming := context.WithCancel(ctx)
		defer stopRoaming()
		go Roam(roaming, nc, settings.Hub, slog.Default())
		for reminders := connect.Reminders(); ; {
			err = role(ctx, nc, settings, func() { serving.Store(nc) })
			if serving.Load() != nil || ctx.Err() != nil || nc.IsClosed() || !IsStartingUp(err) {
				break
			}
			reminders.Do(func() { slog.Warn("waiting for JetStream", "error", err) })
			time.Sleep(connect.RetryWait)
		}
		if nc.IsClosed() {
			err = errors.Join(err, nc.LastError())
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// Metrics is where a role keeps its metrics. With no address to serve them on, it keeps none.
func Metrics(settings *config.Settings) prometheus.Registerer {
	if settings.Health == "" {
		return nil
	}
	return prometheus.DefaultRegisterer
}

// IsStartingUp recognises a cluster that is not whole yet, and a server that went away as the role began.
func IsStartingUp(err error) bool {
	return hub.IsUnavailable(err) || slices.ContainsFunc([]error{
		context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, nats.ErrDisconnected, nats.ErrReconnectBufExceeded,
		jetstream.ErrNoStreamResponse, jetstream.ErrAsyncPublishTimeout, jetstream.ErrJetStreamNotEnabled,
	}, func(passing error) bool { return errors.Is(err, passing) })
}
