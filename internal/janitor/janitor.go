// Package janitor removes what a hub no longer needs: the remains of purges, instances past their retention,
// and what crashes have left. One replica at a time runs it, but each removal is guarded or bounded by a
// sequence, so two only repeat each other.
package janitor

import (
	"context"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/notices"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/wait"
)

const (
	roundEvery = time.Second
	sweepEvery = 5 * time.Minute
	// atOnce is how many requests a chore has under way. Each waits behind the commits of turns.
	atOnce = 16
)

// Run does the chores until ctx ends.
func Run(ctx context.Context, h *hub.Hub, publisher *notices.Publisher, log *slog.Logger) error {
	var chores errgroup.Group
	repeat := func(name string, every time.Duration, chore func(context.Context) (more bool, _ error)) {
		chores.Go(func() error {
			for more, failing := false, false; more || wait.For(ctx, every); {
				var err error
				if more, err = chore(ctx); err != nil && !failing && ctx.Err() == nil {
					log.Warn(name+" failed and will be tried again", "error", err)
				}
				more, failing = more && err == nil, err != nil
			}
			return ctx.Err()
		})
	}
	repeat("finishing purges", roundEvery, NewPurges(h).Round)
	repeat("retention", roundEvery, NewRetention(h, publisher, log).Round)
	sweeper := NewSweeper(h)
	repeat("sweeping", sweepEvery, func(ctx context.Context) (bool, error) { return false, sweeper.Sweep(ctx) })
	return chores.Wait()
}

// each does a job for every item, so many at a time.
func each[T any](items []T, limit int, job func(T) error) error {
	var jobs errgroup.Group
	jobs.SetLimit(limit)
	for _, item := range items {
		jobs.Go(func() error { return job(item) })
	}
	return jobs.Wait()
}

// removeThrough removes the messages that match filter up to seq, and so spares any that was stored since.
func removeThrough(ctx context.Context, s *stream.Stream, filter string, seq uint64) error {
	return s.Purge(ctx, jetstream.WithPurgeSubject(filter), jetstream.WithPurgeSequence(seq+1))
}

// infoOf asks through a new handle, because Info writes to the one that it is called on.
func infoOf(ctx context.Context, h *hub.Hub, s *stream.Stream) (*jetstream.StreamInfo, error) {
	fresh, err := h.JS.Stream(ctx, s.Name)
	if err != nil {
		return nil, err
	}
	return fresh.CachedInfo(), nil
}

func objectsOf(msg *stream.Msg) []string { return msg.Header.Values(hub.ObjectHeader) }
