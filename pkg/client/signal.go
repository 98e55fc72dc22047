package client

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// RaiseOption changes a raise.
type RaiseOption func(*raise)

type raise struct{ key string }

// WithKey makes a raise safe to repeat: of an instance's last 1,000 events, those with one key are delivered once.
func WithKey(key string) RaiseOption { return func(r *raise) { r.key = key } }

// Raise sends an event to an instance. It fails with ErrNotFound or ErrFinished if nothing can receive it.
func Raise[T any](ctx context.Context, c *Client, id string, event durable.Event[T], data T, options ...RaiseOption) (Receipt, error) {
	payload, err := events.EncodePayload(data)
	if err != nil {
		return Receipt{}, fmt.Errorf("data of event %s: %w", event.Name(), err)
	}
	return c.RaiseJSON(ctx, id, event.Name(), payload, options...)
}

// RaiseJSON sends an event by name.
func (c *Client) RaiseJSON(ctx context.Context, id, name string, data json.RawMessage, options ...RaiseOption) (Receipt, error) {
	if err := events.CheckName("event", name); err != nil {
		return Receipt{}, err
	}
	payload, err := events.CleanPayload(data)
	if err != nil {
		return Receipt{}, fmt.Errorf("data of event %s: %w", name, err)
	}
	var r raise
	for _, option := range options {
		option(&r)
	}
	header := nats.Header{}
	if r.key != "" {
		header.Set(mail.KeyHeader, mail.EncodeKey(r.key))
	}
	return c.signal(ctx, id, &nats.Msg{Subject: c.hub.OfInstance(hub.Raise, id) + "." + name, Data: payload, Header: header})
}

// Cancel asks an instance to stop. Its waits return durable.ErrCancelled, its activities and children are
// cancelled, and its code can clean up.
func (c *Client) Cancel(ctx context.Context, id, reason string) (Receipt, error) {
	return c.sendText(ctx, hub.Cancel, id, reason)
}

// Terminate ends an instance without running its code, and with it its activities and children.
func (c *Client) Terminate(ctx context.Context, id, reason string) (Receipt, error) {
	return c.sendText(ctx, hub.Terminate, id, reason)
}

// FireTimer fires a pending timer, or ends a retry's back-off, now. The timer is its position, as the status
// shows it, or the id of its TimerCreated. If there is no such timer, the error is ErrRejected.
func (c *Client) FireTimer(ctx context.Context, id, timer string) (Receipt, error) {
	if _, _, err := mail.ParseTimer(timer); err != nil {
		return Receipt{}, err
	}
	return c.sendText(ctx, hub.Fire, id, timer)
}

func (c *Client) sendText(ctx context.Context, kind, id, text string) (Receipt, error) {
	return c.signal(ctx, id, &nats.Msg{Subject: c.hub.OfInstance(kind, id), Data: []byte(events.Clip(text, mail.MaxReason)), Header: nats.Header{}})
}

// signal goes through the intake, like a bare publish, so that all of an instance's events have one order.
func (c *Client) signal(ctx context.Context, id string, msg *nats.Msg) (Receipt, error) {
	if err := events.CheckInstanceID(id); err != nil {
		return Receipt{}, err
	}
	return c.send(ctx, c.hub.Intake, func(reply string) (*nats.Msg, error) {
		msg.Header.Set(mail.ReplyHeader, reply)
		return msg, nil
	})
}
