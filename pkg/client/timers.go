package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
	"github.com/durajet/durajet/pkg/timers"
)

// Timers lists an instance's pending timers, the earliest first. Back-offs are among them.
func (c *Client) Timers(ctx context.Context, id string) ([]events.Timer, error) {
	if err := events.CheckInstanceID(id); err != nil {
		return nil, err
	}
	return intercept(ctx, c, Call{Method: "Timers", Instance: id}, func(ctx context.Context) ([]events.Timer, error) {
		pending := []events.Timer{}
		run, err := history.Load(ctx, c.hub, id)
		if run == nil && err == nil {
			_, err = c.Status(ctx, id) // its start may be unread
		}
		if run == nil {
			return pending, err
		}
		for _, timer := range run.State.Timers() {
			pending = append(pending, events.Timer{ID: timer.ID(), Name: timer.TimerName(), Instance: id, FireAt: timer.FireAt})
		}
		return pending, nil
	})
}

// AllTimers lists the pending timers of the hub's instances, the earliest first: at most limit, or all for
// zero. It leaves out the engine's own, and those of half a second or less, which are not stored.
func (c *Client) AllTimers(ctx context.Context, limit int) ([]events.Timer, error) {
	store, err := timers.Open(ctx, c.hub.JS, c.hub.TimerBucket())
	if err != nil {
		return nil, err
	}
	stored := []events.Timer{}
	err = store.Each(ctx, func(t *timers.Timer) {
		if !events.IsReserved(t.Instance) {
			stored = append(stored, events.Timer{ID: events.ID(replay.TimerOfRecord(t.ID)), Name: t.Name, Instance: t.Instance, FireAt: t.FireAt})
		}
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(stored, func(a, b events.Timer) int { return cmp.Or(a.FireAt.Compare(b.FireAt), strings.Compare(a.ID, b.ID)) })
	// A record outlives its firing by a few seconds, so the history has the last word on one that is due.
	pending, now, known := stored[:0], time.Now(), map[string][]events.Timer{}
	for _, timer := range slices.Compact(stored) {
		if limit > 0 && len(pending) == limit {
			break
		}
		if !timer.FireAt.After(now) && known[timer.Instance] == nil {
			if known[timer.Instance], err = c.Timers(ctx, timer.Instance); err != nil && !isFinal(err) {
				return nil, err
			}
		}
		if timer.FireAt.After(now) || slices.ContainsFunc(known[timer.Instance], func(t events.Timer) bool { return t.ID == timer.ID && t.FireAt.Equal(timer.FireAt) }) {
			pending = append(pending, timer)
		}
	}
	return pending, nil
}

// FireTimer fires a pending timer, or ends a retry's back-off, now. The timer is its id, its position or
// its name. If there is no such timer, the error is ErrRejected.
func (c *Client) FireTimer(ctx context.Context, id, timer string) (Receipt, error) {
	return c.reachTimer(ctx, "FireTimer", hub.Fire, id, timer, "")
}

// MoveTimer gives a pending timer another time. One that has passed fires it now.
func (c *Client) MoveTimer(ctx context.Context, id, timer string, to time.Time) (Receipt, error) {
	text, err := to.UTC().MarshalText()
	if err != nil {
		return Receipt{}, fmt.Errorf("the timer's new time: %w", err)
	}
	return c.reachTimer(ctx, "MoveTimer", hub.Move, id, timer, " "+string(text))
}

// CancelTimer cancels a pending timer: the code's wait for it fails with durable.ErrCancelled. Cancelling a
// back-off gives its call up.
func (c *Client) CancelTimer(ctx context.Context, id, timer string) (Receipt, error) {
	return c.reachTimer(ctx, "CancelTimer", hub.Revoke, id, timer, "")
}

func (c *Client) reachTimer(ctx context.Context, method, kind, id, timer, rest string) (Receipt, error) {
	if err := mail.CheckTimer(timer); err != nil {
		return Receipt{}, err
	}
	return c.order(ctx, method, kind, id, timer+rest)
}
