package cli

import (
	"context"
	"log/slog"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/index"
)

// hostIndex keeps the index of the named hubs, or of all, in the background until stop is called.
func hostIndex(ctx context.Context, nc *nats.Conn, log *slog.Logger, hubs ...string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var host sync.WaitGroup
	host.Go(func() { index.Host(ctx, nc, log, hubs...) })
	return func() {
		cancel()
		host.Wait()
	}
}
