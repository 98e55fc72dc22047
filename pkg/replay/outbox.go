package replay

import (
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
	ReportEnd
)

// Effect is an action that a history calls for.
type Effect struct {
	Action  Action
	Subject *events.Event // the task, timer or child; for ReportEnd, the final event
	Cause   int           // position of the event that calls for it
}

// queueEffects runs before e changes the state.
func (s *State) queueEffects(e *events.Event) {
	queue := func(action Action, subject *events.Event) {
		s.outbox = append(s.outbox, Effect{action, subject, e.Position})
	}
	stop := func(c *events.Event) {
		switch {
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
	case events.TaskCancelRequested, events.TimerCancelled, events.TimerMoved, events.ChildCancelRequested:
		if c := s.open[e.Ref]; c != nil {
			stop(c.Event)
		}
	case events.ExecutionCompleted, events.ExecutionFailed, events.ExecutionCancelled, events.ExecutionTerminated, events.ContinueAsNew:
		for _, c := range s.openCommands() {
			stop(c)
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
		return e.Cause <= position && (e.Cause != e.Subject.Position || !IsVolatile(e.Subject) || s.moot(e))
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
	case RunTask, SetTimer, StartChild:
		return s.Ended != nil || s.open[e.Subject.Position] == nil
	case CancelTask, CancelChild, TerminateChild:
		return s.open[e.Subject.Position] == nil
	default:
		return false
	}
}

// ChildStart returns the ExecutionStarted that a SubOrchestrationInstanceCreated asks for.
func ChildStart(created *events.Event) *events.Event {
	return &events.Event{
		Type: events.ExecutionStarted, Instance: created.Child, Run: ChildRun(created),
		Data: events.Data{
			Name: created.Name, Input: created.Input,
			Parent: &events.Parent{Instance: created.Instance, Run: created.Run, Position: created.Position, Call: created.Call},
		},
	}
}

// ChildRun is the first run of the child that a SubOrchestrationInstanceCreated starts.
func ChildRun(created *events.Event) string { return events.DeriveID("child", created.ID()) }

// ChildOutcome returns the input that tells a parent how its child ended. A nil failure is success.
func ChildOutcome(parent *events.Parent, output []byte, failure *events.Failure) *events.Event {
	outcome := &events.Event{
		Type: events.ChildCompleted, Instance: parent.Instance, Run: parent.Run,
		Data: events.Data{Ref: parent.Position, Output: output, Failure: failure},
	}
	if failure != nil {
		outcome.Type = events.ChildFailed
	}
	return outcome
}
