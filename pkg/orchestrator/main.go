package orchestrator

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/config"
	"github.com/durajet/durajet/internal/service"
	"github.com/durajet/durajet/pkg/durable"
)

// Main is the whole of an orchestrator's main function. It reads flags, DURAJET_* and configs/orchestrator.yaml,
// sets slog's default logger, connects, serves until SIGTERM or SIGINT, and ends the process. The setting
// "hub" overrides hub; docs/configuration.md lists the others. With --check-deploy it serves nothing, and
// prints the report of Config.CheckDeploy.
func Main(hub string, bindings ...durable.Binding) {
	service.Main(config.Orchestrator, hub, func(ctx context.Context, nc *nats.Conn, s *config.Settings, ready func()) error {
		return Config{
			Hub: s.Hub, Partitions: s.Partitions, Replicas: s.Replicas, CacheBytes: s.CacheMB << 20,
			TurnTimeout: s.TurnTimeout, MaxEvents: s.MaxEvents, LocalConcurrency: s.LocalConcurrency,
			DrainTimeout: s.DrainTimeout, Retention: s.Retention, Metrics: service.Metrics(s), Ready: ready,
		}.Run(ctx, nc, service.WithCodec(s, bindings)...)
	}, deployCheck(bindings))
}
