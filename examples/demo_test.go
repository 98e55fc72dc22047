package examples_test

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/embedded"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/worker"
)

// demo serves the samples and more bindings in this process, for an example.
func demo(more []durable.Binding, options ...client.Option) (_ context.Context, _ *client.Client, stop func()) {
	dir := must(os.MkdirTemp("", "durajet"))
	server := must(embedded.Start(embedded.Config{Dir: dir}))
	nc := must(nats.Connect(server.URL()))
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	hub := must(client.New(ctx, nc, examples.Hub, options...))

	bindings, quiet, ready := append(examples.Bindings(), more...), slog.New(slog.DiscardHandler), make(chan struct{})
	roles, ctx := errgroup.WithContext(ctx)
	roles.Go(func() error {
		return orchestrator.Config{Hub: examples.Hub, Partitions: 1, Logger: quiet, Ready: func() { close(ready) }}.Run(ctx, nc, bindings...)
	})
	roles.Go(func() error { return worker.Config{Hub: examples.Hub, Logger: quiet}.Run(ctx, nc, bindings...) })
	select {
	case <-ready:
	case <-ctx.Done():
	}
	return ctx, hub, func() {
		cancel()
		err := roles.Wait()
		nc.Close()
		server.Stop()
		must(0, errors.Join(err, os.RemoveAll(dir)))
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}
