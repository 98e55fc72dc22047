package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nuid"

	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// StartOption changes a start.
type StartOption func(*mail.Message)

// WithID gives the instance an id: any text of up to 256 bytes. Of all the starts with one id, one
// succeeds and the others get ErrExists, so a start with an id is safe to repeat.
func WithID(id string) StartOption {
	return func(m *mail.Message) { m.Instance, m.Generated = id, false }
}

// WithReuse lets the start replace a finished instance with the same id, whose history is discarded.
func WithReuse() StartOption { return func(m *mail.Message) { m.Reuse = true } }

// Run is an instance that was started, or attached to.
type Run[Out any] struct {
	ID string
	Receipt
	client   *Client
	ending   *ending // nil for an instance that was attached to
	firstRun string  // empty if any run of the id will do
}

// Start starts an orchestration.
func Start[In, Out any](ctx context.Context, c *Client, o durable.Orchestration[In, Out], input In, options ...StartOption) (*Run[Out], error) {
	payload, err := events.EncodePayload(input)
	if err != nil {
		return nil, fmt.Errorf("input of %s: %w", o.Name(), err)
	}
	return start[Out](ctx, c, o.Name(), payload, options)
}

// StartJSON starts an orchestration by name. Empty input gives the orchestration its zero value.
func (c *Client) StartJSON(ctx context.Context, name string, input json.RawMessage, options ...StartOption) (*Run[json.RawMessage], error) {
	payload, err := events.CleanPayload(input)
	if err != nil {
		return nil, fmt.Errorf("input of %s: %w", name, err)
	}
	return start[json.RawMessage](ctx, c, name, payload, options)
}

// Attach returns the Run of an instance that someone else started.
func Attach[In, Out any](c *Client, _ durable.Orchestration[In, Out], id string) *Run[Out] {
	return &Run[Out]{ID: id, client: c}
}

func start[Out any](ctx context.Context, c *Client, name string, input json.RawMessage, options []StartOption) (*Run[Out], error) {
	run := events.DeriveID("client", nuid.Next())
	m := &mail.Message{Type: events.ExecutionStarted, Instance: run, Run: run, Generated: true, Data: events.Data{Name: name, Input: input}}
	for _, option := range options {
		option(m)
	}
	if err := cmp.Or(events.CheckName("orchestration", name), events.CheckInstanceID(m.Instance)); err != nil {
		return nil, err
	}
	partitions, err := c.partitionCount(ctx)
	if err != nil {
		return nil, err
	}
	var end *ending
	receipt, err := c.send(ctx, c.hub.Inbox, func(reply string) (*nats.Msg, error) {
		m.Reply, end = reply, c.verdicts.expectEnd(reply)
		return m.ToInbox(c.hub.Subjects, partitions)
	})
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	return &Run[Out]{ID: m.Instance, Receipt: receipt, client: c, firstRun: run, ending: end}, nil
}

func (c *Client) partitionCount(ctx context.Context) (int, error) {
	if count := c.partitions.Load(); count != 0 {
		return int(count), nil
	}
	count, err := c.hub.Partitions(ctx, 0)
	c.partitions.Store(int64(count))
	return count, err
}
