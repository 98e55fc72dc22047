package client

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// PurgeOption changes a purge.
type PurgeOption func(*purging)

type purging struct {
	children bool
	run      string
	count    atomic.Int64
}

// WithChildren also purges the children of the instance's current run, and theirs, but not detached ones.
func WithChildren() PurgeOption { return func(p *purging) { p.children = true } }

// OnlyRun purges the instance only if its Status.FirstRun is this, and not one that has reused its id since.
func OnlyRun(firstRun string) PurgeOption { return func(p *purging) { p.run = firstRun } }

const (
	// childPatience is how long a child has to follow its parent's end before it counts as running.
	childPatience  = 5 * time.Second
	childrenAtOnce = 16
)

// Purge deletes a finished instance with all that it stored, and frees its id. It returns how many
// instances it purged. For one that has not ended, the error is ErrRunning.
func (c *Client) Purge(ctx context.Context, id string, options ...PurgeOption) (count int, _ error) {
	var p purging
	for _, option := range options {
		option(&p)
	}
	return intercept(ctx, c, Call{Method: "Purge", Instance: id}, func(ctx context.Context) (int, error) {
		err := events.CheckInstanceID(id)
		if err == nil && p.run != "" {
			err = events.CheckName("run", p.run)
		}
		if err == nil {
			err = c.purge(ctx, &p, id, p.run)
		}
		return int(p.count.Load()), err
	})
}

// purge takes the children first, so that a purge that stops halfway can be made again.
func (c *Client) purge(ctx context.Context, p *purging, id, run string) error {
	if p.children {
		stored, err := history.Load(ctx, c.hub, id)
		switch {
		case err != nil && !errors.Is(err, history.ErrUnreadable):
			return err
		case stored == nil || run != "" && !stored.State.Is(run):
		case !stored.Phase.Final():
			return &refusedError{ErrRunning, fmt.Sprintf("instance %q is %s; terminate it before purging it", id, stored.Phase)}
		default:
			if err := c.purgeChildren(ctx, p, stored.Events); err != nil {
				return err
			}
			run = stored.State.FirstRun()
		}
	}
	verdict, err := c.signal(ctx, id, &nats.Msg{Subject: c.hub.OfInstance(hub.Purge, id), Header: nats.Header{mail.RunHeader: {run}}})
	if err == nil && verdict == nil {
		return fmt.Errorf("purge of %q: %w", id, ErrUndecided)
	} else if err == nil {
		p.count.Add(1)
	}
	return err
}

func (c *Client) purgeChildren(ctx context.Context, p *purging, parent []*events.Event) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(childrenAtOnce)
	for _, created := range parent {
		if created.Type == events.ChildCreated && !created.Detached {
			group.Go(func() error { return c.purgeChild(ctx, p, created) })
		}
	}
	return group.Wait()
}

func (c *Client) purgeChild(ctx context.Context, p *purging, created *events.Event) error {
	err := c.purge(ctx, p, created.Child, replay.ChildRun(created))
	if errors.Is(err, ErrRunning) {
		brief, cancel := context.WithTimeout(ctx, childPatience)
		defer cancel()
		_, _ = c.wait(brief, &awaited{id: created.Child}) // the purge says what came of it
		err = c.purge(ctx, p, created.Child, replay.ChildRun(created))
	}
	if errors.Is(err, ErrNotFound) { // it never started, was purged, or its id is another's now
		return nil
	}
	return err
}
