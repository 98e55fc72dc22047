package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/lookup"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
)

var errEnded = errors.New("the instance has ended")

// Follow hands visit an instance's history, and then each turn as it is stored, until the instance ends or
// visit fails. A run that continues as new faster than it can be read may be passed over.
func (c *Client) Follow(ctx context.Context, id string, visit func([]*events.Event) error) error {
	if _, _, err := lookup.Find(ctx, c.hub, id); err != nil {
		return err
	}
	run, err := history.LoadAny(ctx, c.hub, id)
	if err != nil {
		return err
	}
	after := uint64(0)
	if run != nil {
		if after = run.Seq; !run.Purged {
			if err := visit(run.Events); err != nil || run.Phase.Final() {
				return err
			}
		}
	}
	err = c.hub.History.Follow(ctx, c.hub.OfInstance(hub.History, id), after, func(msg *stream.Msg) error {
		turn, err := history.TurnOf(msg.Header)
		if turn.Purged {
			return fmt.Errorf("%w: %q was purged", ErrNotFound, id)
		}
		var body []byte
		var batch []*events.Event
		if err == nil {
			body, err = c.hub.Body(ctx, msg)
		}
		if err == nil {
			batch, err = events.DecodeBatch(body)
		}
		if err == nil {
			err = visit(batch)
		}
		if err == nil && turn.Phase.Final() {
			return errEnded
		}
		return err
	})
	if errors.Is(err, errEnded) {
		return nil
	}
	return err
}
