package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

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
	m := &mail.Message{Type: events.ExecutionStarted, Generated: true, Data: events.Data{Name: name, Input: input}}
	for _, option := range options {
		option(m)
	}
	err := events.CheckName("orchestration", name)
	if !m.Generated {
		err = cmp.Or(err, events.CheckInstanceID(m.Instance))
	}
	if err != nil {
		return nil, err
	}
	partitions, err := c.partitionCount(ctx)
	if err != nil {
		return nil, err
	}
	// Going straight to the inbox saves a write, but could overtake a terminate of this id that still waits
	// in the intake. So it is only for a new id, or a hub that has just answered.
	direct, to := m.Generated || !m.Reuse && time.Since(time.Unix(0, c.answered.Load())) < firstCheck, c.hub.Intake
	if direct {
		to = c.hub.Inbox
	}
	run := &Run[Out]{client: c}
	run.Receipt, err = c.send(ctx, to, func(reply string) (*nats.Msg, error) {
		m.Reply, m.Run = reply, mail.ClientRun(reply)
		m.Instance = cmp.Or(m.Instance, m.Run)
		run.ID, run.firstRun, run.ending = m.Instance, m.Run, c.verdicts.expectEnd(reply)
		if direct {
			return m.ToInbox(c.hub.Subjects, partitions)
		}
		header := nats.Header{mail.ReplyHeader: {reply}, mail.ReuseHeader: {strconv.FormatBool(m.Reuse)}}
		return &nats.Msg{Subject: m.Subject(c.hub.Subjects), Data: input, Header: header}, nil
	})
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	return run, nil
}

func (c *Client) partitionCount(ctx context.Context) (int, error) {
	if count := c.partitions.Load(); count != 0 {
		return int(count), nil
	}
	count, err := c.hub.Partitions(ctx, 0)
	c.partitions.Store(int64(count))
	return count, err
}
