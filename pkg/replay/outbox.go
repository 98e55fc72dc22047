package replay

import (
	"maps"
	"slices"

	"github.com/durajet/durajet/pkg/events"
)

// Action is something to do in the world because of an event in the history.
type Action int

// The actions. Each is safe to repeat.
const (
	RunTask Action = iota
	CancelTask
	SetTimer
	ClearTimer
	StartChild
	CancelChild
	TerminateChild
	SendEvent
	AnswerUpdate
	AskGate
	TellGate
	ReportEnd
)

// Effect is an action that a history calls for.
type Effect struct {
	Action  Action
	Subject *events.Event // the command; for ReportEnd, the final event
	Cause   int           // position of the event that calls for it
	Passage *Passage      // for a gate
}

// queueEffects runs before e changes the state.
func (s *State) queueEffects(e *events.Event) {
	queue := func(action Action, subject *events.Event) {
		s.outbox = append(s.outbox, Effect{Action: action, Subject: subject, Cause: e.Position})
	}
	stop := func(c *events.Event) {
		switch {
		case IsDelivery(c):
		case c.Type == events.TaskScheduled:
			queue(CancelTask, c)
		case c.Type == events.TimerCreated:
			queue(ClearTimer, c)
		case e.Type == events.ExecutionTerminated:
			queue(TerminateChild, c)
		default:
			queue(CancelChild, c)
		}
	}
	switch e.Type {
	case events.TaskScheduled:
		queue(RunTask, e)
	case events.TimerCreated:
		queue(SetTimer, e)
	case events.ChildCreated:
		queue(StartChild, e)
	case events.EventSent:
		queue(SendEvent, e)
	case events.UpdateCompleted:
		queue(AnswerUpdate, e)
	case events.ExecutionRewound: // the end that it undoes sent or stopped everything
		s.outbox = nil
		for _, c := range s.openCommands() {
			if c.Type == events.TimerCreated {
				queue(SetTimer, c)
			}
		}
	case events.TaskCancelRequested, events.TimerCancelled, events.TimerRevoked, events.ChildCancelRequested:
		if c := s.open[e.Ref]; c != nil {
			stop(c.Event)
		}
	case events.ExecutionCompleted, events.ExecutionFailed, events.ExecutionCancelled, events.ExecutionTerminated, events.ContinueAsNew:
		for _, c := range s.openCommands() {
			if stop(c); c.Gate != nil {
				s.tellGate(s.open[c.Position], e, nil)
			}
		}
		for _, position := range slices.Sorted(maps.Keys(s.updates)) {
			queue(AnswerUpdate, Unanswered(s.updates[position]))
		}
		if e.Type != events.ContinueAsNew {
			queue(ReportEnd, e)
		}
	default:
	}
}

// MarkSent forgets the effects of events up to a position, because they are known to be stored.
// Volatile commands are never stored anywhere, so those that are still open stay.
func (s *State) MarkSent(position int) {
	s.outbox = slices.DeleteFunc(s.outbox, func(e Effect) bool {
		return e.Cause <= position && (e.Action != RunTask && e.Action != SetTimer || !IsVolatile(e.Subject) || s.moot(e))
	})
}

// HasEffects reports whether TakeEffects would return any.
func (s *State) HasEffects() bool {
	return slices.ContainsFunc(s.outbox, func(e Effect) bool { return !s.moot(e) })
}

// TakeEffects empties the outbox. It leaves out what later events have made moot.
func (s *State) TakeEffects() []Effect {
	effects := slices.DeleteFunc(s.outbox, s.moot)
	s.outbox = nil
	return effects
}

func (s *State) moot(e Effect) bool {
	switch e.Action {
	case RunTask:
		c := s.open[e.Subject.Position]
		return s.Ended != nil || c == nil || c.held() || c.admittedAt != e.Subject.Cause
	case AskGate:
		c := s.open[e.Subject.Position]
		return s.Ended != nil || c == nil || !c.held() || c.ticket != e.Passage.Ticket
	case SetTimer:
		return s.Ended != nil || !s.isPending(e.Subject)
	case StartChild, SendEvent:
		return s.Ended != nil && !IsDelivery(e.Subject) || s.open[e.Subject.Position] == nil
	case CancelTask, CancelChild, TerminateChild:
		return s.open[e.Subject.Position] == nil
	default:
		return false
	}
}

// UnansweredKind is the kind of the failure of an update whose run ended before its handler did.
const UnansweredKind = "durajet.unanswered"

// Unanswered is the answer to an update whose run ended before its handler did.
func Unanswered(update *events.Event) *events.Event {
	failure := &events.Failure{Message: "the run ended before it answered the update", Chain: []events.Link{{Kind: UnansweredKind}}}
	return &events.Event{Type: events.UpdateCompleted, Data: events.Data{Name: update.Name, Ref: update.Position, Key: update.Key, Failure: failure}}
}

// Sender names a command to the instance that it reaches.
func Sender(command *events.Event) *events.Parent {
	return &events.Parent{Instance: command.Instance, Run: command.Run, Position: command.Position, Call: command.Call, Detached: command.Detached, Notify: command.Notify}
}

// ChildStart returns the ExecutionStarted that a SubOrchestrationInstanceCreated of this run asks for.
func (s *State) ChildStart(created *events.Event) *events.Event {
	return &events.Event{
		Type: events.ExecutionStarted, Instance: created.Child, Run: ChildRun(created),
		Data: events.Data{
			Name: created.Name, Version: created.Version, Input: created.Input, Parent: Sender(created),
			Tags: created.Tags, Trace: s.Started.Trace, Rewound: created.Rewound,
		},
	}
}

// ChildRun is the first run of the child that a SubOrchestrationInstanceCreated starts.
func ChildRun(created *events.Event) string { return childRun(created.Run, created.Position) }

func childRun(run string, position int) string {
	return events.DeriveID("child", events.ID(run, position))
}

// ChildOutcome returns the input that tells a parent how its child ended. A nil failure is success.
func ChildOutcome(parent *events.Parent, output []byte, failure *events.Failure) *events.Event {
	if failure != nil {
		return reply(events.ChildFailed, parent, events.Data{Failure: failure})
	}
	return reply(events.ChildCompleted, parent, events.Data{Output: output})
}

// Receipt returns the input that tells a sender what became of its delivery. A nil failure is success.
func Receipt(sender *events.Parent, failure *events.Failure) *events.Event {
	return reply(events.Delivered, sender, events.Data{Failure: failure})
}

func reply(kind events.Type, to *events.Parent, data events.Data) *events.Event {
	data.Ref = to.Position
	return &events.Event{Type: kind, Instance: to.Instance, Run: to.Run, Data: data}
}
