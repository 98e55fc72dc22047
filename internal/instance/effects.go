package instance

import (
	"cmp"
	"context"

	"github.com/durajet/durajet/internal/gate"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// Shipment is the effects of a turn, sorted by where they go.
type Shipment struct {
	Instance string
	// Again says that they may have been sent before.
	Again bool
	// Trace is the traceparent of its tasks and children, if the instance has one.
	Trace string

	Tasks      []*events.Event
	Aborts     []string        // ids of tasks
	Set, Clear []*events.Event // timers, whose records are named by replay.RecordID
	Mail       []*mail.Message
	Answers    []*events.Event // to updates
	Gate       *gate.Notice    // for every process; it need not arrive
	// End is the status of an instance that has ended, and Starter the reply token of its client, if that is known.
	End     *events.Status
	Starter string
}

// send carries out effects, and returns once all that can be stored is. With again, they may have been sent before.
func (i *Instance) send(ctx context.Context, state *replay.State, effects []replay.Effect, again bool) error {
	if len(effects) == 0 {
		return nil
	}
	s := &Shipment{Instance: i.id, Again: again, Trace: cmp.Or(i.span, state.Started.Trace), Starter: i.starter}
	for _, effect := range effects {
		if effect.Passage != nil {
			i.packSignal(s, effect)
		} else {
			s.pack(state, effect)
		}
	}
	if s.End != nil && !again {
		i.stuck.Delete(i.id)
	}
	return i.Host.Send(ctx, s)
}

func (s *Shipment) pack(state *replay.State, effect replay.Effect) {
	switch e := effect.Subject; effect.Action {
	case replay.RunTask:
		s.Tasks = append(s.Tasks, e)
	case replay.CancelTask:
		s.Aborts = append(s.Aborts, e.ID())
	case replay.SetTimer:
		s.Set = append(s.Set, e)
	case replay.ClearTimer:
		s.Clear = append(s.Clear, e)
	case replay.StartChild:
		start := mail.Of(state.ChildStart(e))
		start.Data.Trace = s.Trace
		if start.Generated = !s.Again && e.Child == e.ID(); e.Detached {
			start.From = replay.Sender(e)
		}
		s.Mail = append(s.Mail, start)
	case replay.CancelChild:
		s.Mail = append(s.Mail, &mail.Message{Type: events.ExecutionCancelRequested, Instance: e.Child, Run: replay.ChildRun(e)})
	case replay.TerminateChild:
		reason := events.Data{Reason: "its parent was terminated"}
		s.Mail = append(s.Mail, &mail.Message{Type: events.ExecutionTerminated, Instance: e.Child, Run: replay.ChildRun(e), Data: reason})
	case replay.SendEvent:
		sent := &mail.Message{Type: events.EventRaised, Instance: e.Child, From: replay.Sender(e)}
		if sent.Data = (events.Data{Name: e.Name, Input: e.Input, Key: events.ID(e.Run, e.CallPosition())}); e.Name == events.CancelEvent {
			sent.Type, sent.Data = events.ExecutionCancelRequested, events.Data{Reason: "cancelled by " + s.Instance}
		}
		s.Mail = append(s.Mail, sent)
	case replay.AnswerUpdate:
		s.Answers = append(s.Answers, e)
	case replay.ReportEnd:
		if state.Started.Name == events.GateName {
			s.packGateEnd(state)
			return
		}
		if parent := state.Parent; parent != nil && !parent.Detached {
			s.Mail = append(s.Mail, mail.Of(replay.ChildOutcome(parent, e.Output, e.Failure)))
		} else if parent != nil && parent.Notify != "" {
			ended, _ := events.EncodePayload(events.Ended{ID: s.Instance, Phase: state.Phase()}) // it is only text
			raised := events.Data{Name: parent.Notify, Input: ended, Key: e.ID()}
			s.Mail = append(s.Mail, &mail.Message{Type: events.EventRaised, Instance: parent.Instance, Data: raised, Optional: true})
		}
		s.End = state.Status()
	case replay.AskGate, replay.TellGate: // see packSignal
	}
}
