package bench

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/load"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/worker"
)

const (
	// housekeepingTimeout bounds making the hub and removing it. An interrupt cuts neither short, since that
	// could leave streams behind.
	housekeepingTimeout = time.Minute
	warmUp              = time.Second
)

// Run measures one workload on a hub of its own.
func Run(ctx context.Context, nc *nats.Conn, w load.Workload, log *slog.Logger, progress io.Writer) (result load.Result, err error) {
	err = WithHub(ctx, nc, log, func(ctx context.Context, c *client.Client) (err error) {
		driver := load.Driver{Engine: Engine(c, w.Local), Progress: progress}
		if err = driver.WarmUp(ctx, min(warmUp, cmp.Or(w.Duration, warmUp))); err == nil {
			result, err = driver.Run(ctx, w)
		}
		return err
	})
	return result, err
}

// WithHub makes a hub with a random name, serves it in this process while use runs, and removes it, however
// use ends.
func WithHub(ctx context.Context, nc *nats.Conn, log *slog.Logger, use func(context.Context, *client.Client) error) (err error) {
	name := "bench-" + strings.ToLower(rand.Text()[:10])
	housekeeping := func() (context.Context, func()) {
		return context.WithTimeout(context.WithoutCancel(ctx), housekeepingTimeout)
	}
	making, cancel := housekeeping()
	defer cancel()
	c, err := client.New(making, nc, name)
	defer func() {
		removing, cancel := housekeeping()
		defer cancel()
		if removal := hub.Delete(removing, nc, name); c != nil { // with no hub, it would only repeat the error
			err = errors.Join(err, removal)
		}
	}()
	if err != nil {
		return err
	}
	defer c.Close()
	return serve(ctx, nc, name, log, func(ctx context.Context) error { return use(ctx, c) })
}

// serve runs an orchestrator and a worker for as long as use runs.
func serve(ctx context.Context, nc *nats.Conn, hubName string, log *slog.Logger, use func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	serving, stop := context.WithCancel(ctx)
	defer stop()
	orchestrating, working := make(chan struct{}), make(chan struct{})
	group.Go(func() error {
		return orchestrator.Config{Hub: hubName, Logger: log, Ready: func() { close(orchestrating) }}.Run(serving, nc, Bindings()...)
	})
	group.Go(func() error {
		return worker.Config{Hub: hubName, Logger: log, Ready: func() { close(working) }}.Run(serving, nc, Bindings()...)
	})
	group.Go(func() error {
		defer stop()
		for _, ready := range []chan struct{}{orchestrating, working} {
			select {
			case <-ready:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		return use(ctx)
	})
	return group.Wait()
}
