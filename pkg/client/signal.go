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

// RaiseOption changes a raise or an update.
type RaiseOption func(*raise)

type raise struct{ key string }

// WithKey makes a raise or an update safe to repeat: of an instance's last 1,000, those with one key are delivered once.
func WithKey(key string) RaiseOption { return func(r *raise) { r.key = key } }

// Raise sends an event to an instance. It fails with ErrNotFound or ErrFinished if nothing can receive it.
func Raise[T any](ctx context.Context, c *Client, id string, event durable.Event[T], data T, options ...RaiseOption) (Receipt, error) {
	payload, err := events.EncodePayload(data)
	if err != nil {
		return Receipt{}, fmt.Errorf("data of event %s: %w", event.Name(), err)
	}
	return c.raise(ctx, id, event.Name(), payload, options)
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
	return c.raise(ctx, id, name, payload, options)
}

func keyOf(options []RaiseOption) string {
	var r raise
	for _, option := range options {
		option(&r)
	}
	return r.key
}

func (c *Client) raise(ctx context.Context, id, name string, data json.RawMessage, options []RaiseOption) (Receipt, error) {
	return intercept(ctx, c, Call{"Raise", id, name}, func(ctx context.Context) (Receipt, error) {
		return receiptOf(c.sendNamed(ctx, hub.Raise, id, name, keyed(keyOf(options)), data))
	})
}

func keyed(key string) nats.Header {
	if key == "" {
		return nats.Header{}
	}
	return nats.Header{mail.KeyHeader: {mail.EncodeKey(key)}}
}

// sendNamed sends an event, an update or an order about retries.
func (c *Client) sendNamed(ctx context.Context, kind, id, name string, header nats.Header, payload json.RawMessage) (*mail.Verdict, error) {
	msg := &nats.Msg{Subject: c.hub.OfInstance(kind, id) + "." + name, Header: header}
	err := events.CheckInstanceID(id)
	if err == nil {
		payload, err = events.Seal(c.codec, payload)
	}
	if err == nil {
		err = c.enclose(ctx, msg, payload)
	}
	if err != nil {
		return nil, err
	}
	return c.signal(ctx, id, msg)
}

// enclose gives a message for the intake its payload, in a parcel if it is large.
func (c *Client) enclose(ctx context.Context, msg *nats.Msg, payload json.RawMessage) error {
	if len(payload) <= events.MaxInline {
		msg.Data = payload
		return nil
	}
	parcel, err := c.hub.Parcels.PutParcel(ctx, payload)
	msg.Header.Set(hub.ObjectHeader, parcel)
	return err
}

// Cancel asks an instance to stop. Its waits return durable.ErrCancelled, its activities and children are
// cancelled, and its code can clean up.
func (c *Client) Cancel(ctx context.Context, id, reason string) (Receipt, error) {
	return c.order(ctx, "Cancel", hub.Cancel, id, reason)
}

// Terminate ends an instance without running its code, and with it its activities and children.
func (c *Client) Terminate(ctx context.Context, id, reason string) (Receipt, error) {
	return c.order(ctx, "Terminate", hub.Terminate, id, reason)
}

// Suspend stops an instance's code. Events, results, timers and a cancel are recorded and held until Resume;
// activities and children that have begun go on.
func (c *Client) Suspend(ctx context.Context, id, reason string) (Receipt, error) {
	return c.order(ctx, "Suspend", hub.Suspend, id, reason)
}

// Resume undoes Suspend.
func (c *Client) Resume(ctx context.Context, id, reason string) (Receipt, error) {
	return c.order(ctx, "Resume", hub.Resume, id, reason)
}

// Rewind runs a failed instance again from its failure, with fresh attempts, and so its failed children.
// Steps that had finished do not repeat. For any other instance the error is ErrRejected.
func (c *Client) Rewind(ctx context.Context, id, reason string) (Receipt, error) {
	return c.order(ctx, "Rewind", hub.Rewind, id, reason)
}

func (c *Client) order(ctx context.Context, method, kind, id, text string) (Receipt, error) {
	return intercept(ctx, c, Call{Method: method, Instance: id}, func(ctx context.Context) (Receipt, error) {
		msg := &nats.Msg{Subject: c.hub.OfInstance(kind, id), Data: []byte(events.Clip(text, mail.MaxReason)), Header: nats.Header{}}
		return receiptOf(c.signal(ctx, id, msg))
	})
}

// signal goes through the intake, like a bare publish, so that all of an instance's events have one order.
func (c *Client) signal(ctx context.Context, id string, msg *nats.Msg) (*mail.Verdict, error) {
	if err := events.CheckInstanceID(id); err != nil {
		return nil, err
	}
	if run := mail.OnlyRunOf(ctx); run != "" && msg.Header.Get(mail.RunHeader) == "" {
		msg.Header.Set(mail.RunHeader, run)
	}
	return c.send(ctx, c.hub.Intake, func(reply string) (*nats.Msg, error) {
		msg.Header.Set(mail.ReplyHeader, reply)
		return msg, nil
	})
}
