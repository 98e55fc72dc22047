package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/traceparent"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// Run is an instance that was started, or attached to.
type Run[Out any] struct {
	ID string
	Receipt
	// Joined says that a start with an event found the instance running.
	Joined   bool
	client   *Client
	ending   *ending // nil for an instance that was attached to
	firstRun string  // empty if any run of the id will do
}

// Start starts an orchestration. If ctx has an OpenTelemetry span, the instance joins its trace.
func Start[In, Out any](ctx context.Context, c *Client, o durable.Orchestration[In, Out], input In, options ...StartOption) (*Run[Out], error) {
	payload, err := events.EncodePayload(input)
	if err != nil {
		return nil, fmt.Errorf("input of %s: %w", o.Name(), err)
	}
	return start[Out](ctx, c, events.Data{Name: o.Name(), Version: o.VersionNumber(), Input: payload}, options)
}

// StartJSON starts an orchestration by name. Empty input gives the orchestration its zero value.
func (c *Client) StartJSON(ctx context.Context, name string, input json.RawMessage, options ...StartOption) (*Run[json.RawMessage], error) {
	payload, err := events.CleanPayload(input)
	if err != nil {
		return nil, fmt.Errorf("input of %s: %w", name, err)
	}
	return start[json.RawMessage](ctx, c, events.Data{Name: name, Input: payload}, options)
}

// Attach returns the Run of an instance that someone else started.
func Attach[In, Out any](c *Client, _ durable.Orchestration[In, Out], id string) *Run[Out] {
	return &Run[Out]{ID: id, client: c}
}

func start[Out any](ctx context.Context, c *Client, data events.Data, options []StartOption) (*Run[Out], error) {
	s := &starting{Message: mail.Message{Type: events.ExecutionStarted, Generated: true, Data: data}}
	for _, option := range options {
		option(s)
	}
	err := cmp.Or(s.err, s.CheckStart())
	if !s.Generated {
		err = cmp.Or(err, events.CheckInstanceID(s.Instance))
	}
	if err == nil {
		err = s.seal(c.codec)
	}
	if err != nil {
		return nil, err
	}
	return intercept(ctx, c, Call{"Start", s.Instance, data.Name}, func(ctx context.Context) (*Run[Out], error) {
		if !events.IsReserved(data.Name) { // a schedule's ticks are no part of the request that saved it
			s.Data.Trace = traceparent.Of(ctx)
		}
		run, err := sendStart[Out](ctx, c, s.Message)
		if err != nil {
			return nil, fmt.Errorf("start %s: %w", data.Name, err)
		}
		return run, nil
	})
}

// seal makes the start's payload: its input and its event's data, each through the codec.
func (s *starting) seal(with durable.Codec) (err error) {
	if s.Data.Input, err = events.Seal(with, s.Data.Input); err != nil || s.Event == "" {
		return err
	}
	if s.data, err = events.Seal(with, s.data); err != nil {
		return err
	}
	if s.Data.Input, err = codec.Marshal(&mail.Pair{Input: s.Data.Input, Data: s.data}); err != nil {
		return err
	}
	return events.CheckPayload(s.Data.Input)
}

func sendStart[Out any](ctx context.Context, c *Client, m mail.Message) (*Run[Out], error) {
	partitions, err := c.partitionCount(ctx)
	if err != nil {
		return nil, err
	}
	// Going straight to the inbox saves a write, but could overtake a terminate of this id that still waits
	// in the intake. So it is only for a new id, or a hub that has just answered.
	direct, to := m.Generated || m.Reuse == nil && m.Event == "" && time.Since(time.Unix(0, c.answered.Load())) < firstCheck, c.hub.Intake
	if direct {
		to = c.hub.Inbox
	}
	run := &Run[Out]{client: c}
	verdict, err := c.send(ctx, to, func(reply string) (*nats.Msg, error) {
		m.Reply, m.Run = reply, mail.ClientRun(reply)
		m.Instance = cmp.Or(m.Instance, m.Run)
		run.ID, run.firstRun, run.ending = m.Instance, m.Run, c.verdicts.expectEnd(reply)
		if direct {
			return m.ToInbox(ctx, c.hub, partitions)
		}
		msg := &nats.Msg{Subject: m.Subject(c.hub.Subjects), Header: m.StartHeader()}
		msg.Header.Set(mail.ReplyHeader, reply)
		return msg, c.enclose(ctx, msg, m.Data.Input)
	})
	switch run.Decided = verdict != nil; {
	case run.Decided && verdict.Joined != "":
		run.Joined, run.firstRun, run.ending = true, verdict.Joined, nil
	case !run.Decided && m.Event != "":
		run.firstRun = "" // it may yet join another start's run
	}
	return run, err
}

func (c *Client) partitionCount(ctx context.Context) (int, error) {
	if count := c.partitions.Load(); count != 0 {
		return int(count), nil
	}
	count, err := c.hub.Partitions(ctx, 0)
	c.partitions.Store(int64(count))
	return count, err
}
