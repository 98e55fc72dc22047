package hub

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/durajet/durajet/pkg/events"
)

// Delete removes a hub and all that it stores, or what is left of one. Stop its roles first.
func Delete(ctx context.Context, nc *nats.Conn, name string) error {
	if err := events.CheckName("hub", name); err != nil {
		return err
	}
	js, err := jetstream.New(nc)
	if err != nil {
		return err
	}
	// A store has no underscore in its name, which keeps hub "a" away from the streams of hub "a_B".
	ours := regexp.MustCompile("^(KV_|OBJ_)?" + storeName(name, "[A-Z0-9]+") + "$")
	var streams []string
	all := js.StreamNames(ctx)
	for stream := range all.Name() {
		if ours.MatchString(stream) {
			streams = append(streams, stream)
		}
	}
	if err := all.Err(); err != nil {
		return fmt.Errorf("delete hub %s: %w", name, explain(nc, err))
	}
	// The history goes first, because a hub that has one is taken to have everything.
	if i := slices.Index(streams, storeName(name, "HISTORY")); i > 0 {
		streams[0], streams[i] = streams[i], streams[0]
	}
	for _, stream := range streams {
		if err := js.DeleteStream(ctx, stream); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return fmt.Errorf("delete hub %s: stream %s: %w", name, stream, err)
		}
	}
	return nil
}
