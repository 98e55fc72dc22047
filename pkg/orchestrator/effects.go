package orchestrator

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
	"github.com/durajet/durajet/pkg/timers"
)

// shipment is the effects of a turn, sorted by where they go.
type shipment struct {
	aborts     []string
	tasks      []*nats.Msg
	mail       []*mail.Message
	set, clear []timers.Timer
}

// send carries out effects, and returns once all that can be stored is. With again, they may have been sent before.
func (i *instance) send(ctx context.Context, state *replay.State, effects []replay.Effect, again bool) error {
	if len(effects) == 0 {
		return nil
	}
	var s shipment
	for _, effect := range effects {
		if err := i.pack(&s, state, effect, again); err != nil {
			return err
		}
	}
	if err := attempt.Abort(i.hub, s.aborts); err != nil {
		return err
	}
	var writes []func() error
	add := func(count int, write func() error) {
		if count > 0 {
			writes = append(writes, write)
		}
	}
	add(len(s.tasks), func() error { _, err := i.hub.Tasks.Write(ctx, s.tasks...); return err })
	add(len(s.mail), func() error { return i.post(ctx, s.mail...) })
	add(len(s.set), func() error { return i.scheduler.Set(ctx, s.set...) })
	add(len(s.clear), func() error { return i.scheduler.Clear(ctx, s.clear...) })
	if len(writes) == 1 {
		return writes[0]()
	}
	var group errgroup.Group
	for _, write := range writes {
		group.Go(write)
	}
	return group.Wait()
}

func (i *instance) pack(s *shipment, state *replay.State, effect replay.Effect, again bool) error {
	e := effect.Subject
	switch effect.Action {
	case replay.RunTask:
		if e.Local && i.localSlots[e.Name] != nil {
			i.runLocally(e, again)
			return nil
		}
		task, err := i.taskMessage(e, again)
		s.tasks = append(s.tasks, task)
		return err
	case replay.CancelTask:
		s.aborts = append(s.aborts, e.ID())
	case replay.SetTimer, replay.ClearTimer:
		switch timer, set := (timers.Timer{ID: e.ID(), Instance: i.id, FireAt: e.FireAt}), effect.Action == replay.SetTimer; {
		case set && replay.IsVolatile(e):
			i.scheduler.Arm(timer)
		case set:
			s.set = append(s.set, timer)
		case replay.IsVolatile(e):
			i.scheduler.Disarm(timer)
		default:
			s.clear = append(s.clear, timer)
		}
	case replay.StartChild:
		start := mail.Of(replay.ChildStart(e))
		start.Generated = !again && e.Child == e.ID()
		s.mail = append(s.mail, start)
	case replay.CancelChild:
		s.mail = append(s.mail, &mail.Message{Type: events.ExecutionCancelRequested, Instance: e.Child, Run: replay.ChildRun(e)})
	case replay.TerminateChild:
		reason := events.Data{Reason: "its parent was terminated"}
		s.mail = append(s.mail, &mail.Message{Type: events.ExecutionTerminated, Instance: e.Child, Run: replay.ChildRun(e), Data: reason})
	case replay.ReportEnd:
		if !again {
			i.stuck.Delete(i.id)
		}
		if parent := state.Started.Parent; parent != nil {
			s.mail = append(s.mail, mail.Of(replay.ChildOutcome(parent, e.Output, e.Failure)))
		}
		return i.announce(state.Status())
	}
	return nil
}

func (i *instance) taskMessage(task *events.Event, again bool) (*nats.Msg, error) {
	body, err := task.MarshalJSON()
	msg := &nats.Msg{Subject: i.hub.Of(hub.Task, task.Name), Data: body, Header: nats.Header{attempt.OwnerHeader: {i.ownerSubject()}}}
	if again {
		msg.Header.Set(attempt.ResentHeader, "true")
	}
	return msg, err
}

// runLocally starts a local activity. If its result finds the partition gone, it goes the way of a worker's.
func (i *instance) runLocally(task *events.Event, again bool) {
	i.locals.Start(attempt.Job{
		Task: task, Owner: i.ownerSubject(), Sent: time.Now(), Resent: again, Slots: i.localSlots[task.Name],
		Deliver: func(result *mail.Result) bool {
			m, err := result.Message()
			if err != nil {
				return false
			}
			recorded := make(chan bool, 1)
			i.instances.post(i.id, &letter{Message: m, done: func(ok bool) { recorded <- ok }})
			return <-recorded
		},
	})
}

// post stores messages for other instances, in order.
func (p *partition) post(ctx context.Context, messages ...*mail.Message) error {
	msgs := make([]*nats.Msg, len(messages))
	for k, m := range messages {
		var err error
		if msgs[k], err = m.ToInbox(p.hub.Subjects, p.partitions); err != nil {
			return err
		}
	}
	_, err := p.hub.Inbox.Write(ctx, msgs...)
	return err
}

func (i *instance) announce(status *events.Status) error {
	body, err := encodeStatus(status)
	if err == nil {
		err = i.hub.Conn.Publish(i.hub.OfInstance(hub.Done, i.id), body)
	}
	if err == nil && i.starter != "" {
		err = i.hub.Conn.Publish(i.hub.Of(hub.Verdict, i.starter, hub.Done), body)
	}
	if errors.Is(err, nats.ErrMaxPayload) {
		return nil // those who wait also poll
	}
	return err
}
