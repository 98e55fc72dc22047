package index

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/hub"
)

const discoverEvery = time.Second

// Host keeps an index of the named hubs and answers for them, until ctx ends. With no names it takes every hub
// that nc can see, also those made later. It creates no hub, and rides out outages. Any number of hosts can run.
func Host(ctx context.Context, nc *nats.Conn, log *slog.Logger, only ...string) {
	var (
		hosted  sync.Map
		servers sync.WaitGroup
	)
	defer servers.Wait()
	for ticks := time.Tick(discoverEvery); !nc.IsClosed(); {
		names, _ := hub.List(ctx, nc) // the next round tries again
		for _, name := range names {
			if len(only) > 0 && !slices.Contains(only, name) {
				continue
			}
			if _, running := hosted.LoadOrStore(name, true); !running {
				servers.Go(func() {
					defer hosted.Delete(name)
					if err := serve(ctx, nc, name, log.With("hub", name)); ctx.Err() == nil {
						log.Debug("a hub is not indexed", "hub", name, "error", err)
					}
				})
			}
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}
