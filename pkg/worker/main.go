package worker

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/config"
	"github.com/durajet/durajet/internal/service"
	"github.com/durajet/durajet/pkg/durable"
)

// Main is the whole of a worker's main function. It reads flags, DURAJET_* and configs/worker.yaml, sets
// slog's default logger, connects, serves until SIGTERM or SIGINT, and ends the process. The setting "hub"
// overrides hub; docs/configuration.md lists the others.
func Main(hub string, bindings ...durable.Binding) {
	service.Main(config.Worker, hub, func(ctx context.Context, nc *nats.Conn, s *config.Settings, ready func()) error {
		return Config{
			Hub: s.Hub, Replicas: s.Replicas, Concurrency: s.Concurrency, DrainTimeout: s.DrainTimeout, Metrics: service.Metrics(s), Ready: ready,
		}.Run(ctx, nc, service.WithCodec(s, bindings)...)
	})
}
