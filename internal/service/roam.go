package service

import (
	"context"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
)

const (
	roamCheckEvery = 500 * time.Millisecond
	// roamAfter outlasts most elections, which no other server would help with.
	roamAfter = 6 * time.Second
)

// Roam takes a connection away from a server through which the hub cannot be reached, until ctx ends. A server
// that is cut off from the rest of its cluster still answers pings, so nats.go would stay with it.
func Roam(ctx context.Context, nc *nats.Conn, hubName string, log *slog.Logger) {
	js, err := jetstream.New(nc)
	if err != nil {
		return
	}
	var history *stream.Stream
	check := func() (err error) {
		ctx, cancel := context.WithTimeout(ctx, roamAfter/3)
		defer cancel()
		if history == nil {
			if history, err = stream.Open(ctx, js, hub.HistoryStream(hubName)); err != nil {
				return err
			}
		}
		return history.AwaitQuorum(ctx)
	}
	ticker := time.NewTicker(roamCheckEvery)
	defer ticker.Stop()
	for sound, reconnects := time.Now(), nc.Stats().Reconnects; ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		if !nc.IsConnected() || len(nc.Servers()) < 2 || !IsStartingUp(check()) || nc.Stats().Reconnects != reconnects {
			sound, reconnects = time.Now(), nc.Stats().Reconnects
		} else if time.Since(sound) > roamAfter {
			log.Warn("the hub cannot be reached through this server; trying another", "server", nc.ConnectedAddr())
			_ = nc.ForceReconnect() // fails only on a closed connection
		}
	}
}
