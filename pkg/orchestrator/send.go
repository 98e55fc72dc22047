package orchestrator

import (
	"context"
	"errors"
	"slices"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
	"github.com/durajet/durajet/pkg/timers"
)

// Send turns a shipment into tasks, timers, messages to other instances and notices.
func (p *partition) Send(ctx context.Context, s *instance.Shipment) error {
	tasks, err := p.dispatch(ctx, s)
	if err = errors.Join(err, attempt.Abort(p.hub, s.Aborts), p.announce(s)); err != nil {
		return err
	}
	set, cleared := stored(s.Set, p.scheduler.Arm), stored(s.Clear, func(t timers.Timer) bool { p.scheduler.Disarm(t); return true })
	var writes []func() error
	add := func(count int, write func() error) {
		if count > 0 {
			writes = append(writes, write)
		}
	}
	add(len(tasks), func() error { _, err := p.hub.Tasks.Write(ctx, tasks...); return err })
	add(len(s.Mail), func() error { return p.post(ctx, s.Mail...) })
	add(len(set), func() error { return p.scheduler.Set(ctx, set...) })
	add(len(cleared), func() error { return p.scheduler.Clear(ctx, cleared...) })
	if len(writes) == 1 {
		return writes[0]()
	}
	var group errgroup.Group
	for _, write := range writes {
		group.Go(write)
	}
	return group.Wait()
}

// stored returns the timers that need a record: all but the brief ones that inMemory takes.
func stored(created []*events.Event, inMemory func(timers.Timer) bool) (recorded []timers.Timer) {
	for _, e := range created {
		if timer := (timers.Timer{ID: replay.RecordID(e), Instance: e.Instance, Name: e.TimerName(), FireAt: e.FireAt}); !replay.IsVolatile(e) || !inMemory(timer) {
			recorded = append(recorded, timer)
		}
	}
	return recorded
}

// dispatch starts the local tasks, and returns the messages of the others.
func (p *partition) dispatch(ctx context.Context, s *instance.Shipment) (msgs []*nats.Msg, err error) {
	var full []*localQueue
	for _, task := range s.Tasks {
		if s.Trace != "" {
			task = new(*task)
			task.Trace = s.Trace
		}
		if queue := p.localQueues[task.Name]; task.Local && queue != nil {
			if !p.runLocally(queue, task, s.Again) && !slices.Contains(full, queue) {
				full = append(full, queue)
			}
			continue
		}
		msg := &nats.Msg{Subject: p.hub.Of(hub.Task, task.Name), Header: nats.Header{attempt.OwnerHeader: {p.ownerSubject()}}}
		if s.Again {
			msg.Header.Set(attempt.ResentHeader, "true")
		}
		if len(task.Input) > events.MaxInline {
			parcel, err := p.hub.Parcels.PutParcelOf(ctx, task, task.Input)
			if err != nil {
				return nil, err
			}
			msg.Header.Set(hub.ObjectHeader, parcel)
			task = new(*task)
			task.Input = nil
		}
		if msg.Data, err = task.MarshalJSON(); err != nil {
			return nil, err
		}
		msgs = append(msgs, msg)
	}
	return msgs, p.leaveForLater(ctx, s.Instance, full)
}

// post stores messages for other instances, in order.
func (p *partition) post(ctx context.Context, messages ...*mail.Message) error {
	msgs := make([]*nats.Msg, len(messages))
	for k, m := range messages {
		var err error
		if msgs[k], err = m.ToInbox(ctx, p.hub, p.partitions); err != nil {
			return err
		}
	}
	_, err := p.hub.Inbox.Write(ctx, msgs...)
	return err
}

// announce publishes what is not stored. Those who wait for it also poll.
func (p *partition) announce(s *instance.Shipment) (err error) {
	publish := func(subject string, body []byte, bad error) {
		if err = errors.Join(err, bad); err == nil {
			err = p.hub.Conn.Publish(subject, body)
		}
	}
	for _, answer := range s.Answers {
		var body []byte // none sends the caller to the history
		var bad error
		if len(answer.Output) <= events.MaxInline {
			body, bad = codec.Marshal(&mail.Verdict{Output: answer.Output, Failure: answer.Failure})
		}
		publish(mail.AnswerSubject(p.hub.Subjects, s.Instance, answer.Key), body, bad)
	}
	if s.Gate != nil {
		publish(p.hub.Of(hub.Gate), s.Gate.Encode(), nil)
	}
	if s.End != nil {
		body, bad := codec.Marshal(s.End.Fitted())
		if publish(p.hub.OfInstance(hub.Done, s.Instance), body, bad); s.Starter != "" {
			publish(p.hub.Of(hub.Verdict, s.Starter, hub.Done), body, nil)
		}
	}
	if errors.Is(err, nats.ErrMaxPayload) {
		return nil
	}
	return err
}
