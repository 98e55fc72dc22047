package replay

import (
	"cmp"
	"slices"
	"time"

	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
)

// A task with a gate can be held: it is recorded, and sent only once the gate's instance admits it. The
// code sees none of that.

// passage is where a task stands with its gate.
type passage struct {
	ticket     int  // position of the event that last held it; zero if none has
	admittedAt int  // position of the TaskAdmitted since then; zero while it is held
	probe      bool // it was admitted to test the dependency

	asked, admitted time.Time // of those two events
}

func (p passage) held() bool { return p.ticket != 0 && p.admittedAt == 0 }

// Passage is what a gate is told of a task.
type Passage struct {
	// Ticket is the position of the event that last held the task, or zero if it went straight to a worker.
	Ticket int
	// Outcome is nil for a task whose run ended first. Begun then says that it may still be running.
	Outcome *events.Event
	Begun   bool
	// Unhandled says that its policy does not retry the failure, which so says nothing against the dependency.
	Unhandled bool
}

// CancelledKind is the kind of the failure of whatever was cancelled.
const CancelledKind = "durajet.cancelled"

// applyGates runs before e changes anything else.
func (s *State) applyGates(e *events.Event) {
	if e.Type == events.RetryStopped && e.Reason == string(retry.NotHandled) {
		for _, effect := range slices.Backward(s.outbox) {
			if effect.Action == TellGate && effect.Subject.Position == e.Ref {
				effect.Passage.Unhandled = true
				break
			}
		}
	}
	c := s.open[e.Ref]
	if c == nil || c.Gate == nil {
		return
	}
	switch e.Type {
	case events.TaskHeld:
		s.hold(c, e)
	case events.TaskAdmitted:
		s.change(c, func() { c.admittedAt, c.probe, c.admitted = e.Position, e.Spared, e.Time })
		task := *c.Event
		task.Cause, task.Time = e.Position, e.Time
		s.outbox = append(s.outbox, Effect{Action: RunTask, Subject: &task, Cause: e.Position})
	case events.TaskCompleted, events.TaskFailed:
		s.tellGate(c, e, e)
	case events.TaskCancelRequested:
		if c.held() { // no worker has it to report on
			failure := &events.Failure{Message: "cancelled", Chain: []events.Link{{Kind: CancelledKind}}}
			s.owed = append(s.owed, &events.Event{Type: events.TaskFailed, Run: c.Run, Data: events.Data{Ref: c.Position, Failure: failure}})
		}
	default:
	}
}

func (s *State) hold(c *command, cause *events.Event) {
	s.change(c, func() { c.passage = passage{ticket: cause.Position, asked: cause.Time} })
	s.outbox = append(s.outbox, Effect{Action: AskGate, Subject: c.Event, Cause: cause.Position, Passage: &Passage{Ticket: c.ticket}})
}

func (s *State) tellGate(c *command, cause, outcome *events.Event) {
	if outcome != nil || c.ticket != 0 {
		passage := &Passage{Ticket: c.ticket, Outcome: outcome, Begun: !c.held()}
		s.outbox = append(s.outbox, Effect{Action: TellGate, Subject: c.Event, Cause: cause.Position, Passage: passage})
	}
}

// Held reports whether an open task waits at its gate, and under which ticket it last did.
func (s *State) Held(task *events.Event) (held bool, ticket int) {
	c := s.open[task.Position]
	return c.held(), c.ticket
}

// IsProbe reports whether an open task was admitted to test its dependency.
func (s *State) IsProbe(task *events.Event) bool { return s.open[task.Position].probe }

// Passed is when an open task that is not held last asked its gate, and when it was let go. For one that
// went straight to the workers, both are when it was scheduled.
func (s *State) Passed(task *events.Event) (asked, admitted time.Time) {
	c := s.open[task.Position]
	return later(c.asked, task.Time), later(c.admitted, task.Time)
}

// Sending is the position of the event that last sent an open task to the workers. Any earlier copy is stale.
func (s *State) Sending(task *events.Event) int {
	return cmp.Or(s.open[task.Position].admittedAt, task.Position)
}

// Hold sends an open task back to its gate.
func (m *Machine) Hold(now time.Time, task *events.Event) {
	m.record(m.TurnTime(now), &events.Event{Type: events.TaskHeld, Data: events.Data{Ref: task.Position}})
}

// Admit lets a held task go to the workers.
func (m *Machine) Admit(now time.Time, task *events.Event, probe bool) {
	m.record(m.TurnTime(now), &events.Event{Type: events.TaskAdmitted, Data: events.Data{Ref: task.Position, Spared: probe}})
}

// Unsent lists the tasks with a gate that were scheduled since TakeEvents, and that will go straight to the workers.
func (m *Machine) Unsent() (tasks []*events.Event) {
	for _, e := range m.fresh {
		if e.Gate != nil && m.Ended == nil {
			if c := m.open[e.Position]; c != nil && c.ticket == 0 && !c.cancelled {
				tasks = append(tasks, e)
			}
		}
	}
	return tasks
}
