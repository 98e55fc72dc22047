package replay

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

// A rewind deletes nothing. Its ExecutionRewound makes void the events from the failure on, and the code
// runs again from there. What the void stretch brought in is recorded again: its events at once, and each
// of its results when the code makes the same call again.

// undoneCall is a call whose outcome a rewind made void.
type undoneCall struct {
	latest  *events.Event // its last attempt
	success *events.Event // the outcome of that, if it succeeded
}

// indexOf is where a position is, or would be, in a history that may have gaps.
func indexOf(history []*events.Event, position int) int {
	at, _ := slices.BinarySearchFunc(history, position, func(e *events.Event, position int) int { return e.Position - position })
	return at
}

func isRewound(e *events.Event) bool { return e.Type == events.ExecutionRewound }

// standing returns the events of a history that no rewind has made void.
func standing(history []*events.Event) (left []*events.Event) {
	if !slices.ContainsFunc(history, isRewound) {
		return history
	}
	for _, e := range history {
		if isRewound(e) {
			left = left[:indexOf(left, e.Ref)]
		}
		left = append(left, e)
	}
	return left
}

// callsOf sums up each call in a history, under the position of its first attempt.
func callsOf(history []*events.Event) map[int]undoneCall {
	calls := map[int]undoneCall{}
	for _, e := range history {
		switch {
		case e.Type == events.TaskScheduled || e.Type == events.ChildCreated || e.Type == events.EventSent:
			calls[e.CallPosition()] = undoneCall{latest: e, success: calls[e.CallPosition()].success}
		case e.Type.IsOutcome() && e.Type != events.TimerFired && e.Type != events.TimerRevoked && !e.Rewound && e.Failure == nil && e.Ref > 0 && e.Ref < e.Position:
			command := history[e.Ref-1]
			calls[command.CallPosition()] = undoneCall{command, cmp.Or(calls[command.CallPosition()].success, e)} // a supplied result beats a late one
		case e.Type == events.RetryOrdered && e.Reason == string(events.RetrySupply) && calls[e.Call].latest != nil:
			latest, supplied := calls[e.Call].latest, &events.Event{Type: events.TaskCompleted, Data: events.Data{Output: e.Output}}
			if latest.Type == events.ChildCreated {
				supplied.Type = events.ChildCompleted
			}
			calls[e.Call] = undoneCall{latest, supplied}
		}
	}
	return calls
}

// undoneCalls lists the last attempt of each undone call.
func (s *State) undoneCalls() (calls []*events.Event) {
	for _, first := range slices.Sorted(maps.Keys(s.undone)) {
		if !s.begun[first] {
			calls = append(calls, s.undone[first].latest)
		}
	}
	return calls
}

// redo notes an attempt of a call. If a rewind undid the call's success, that is owed to the code.
func (s *State) redo(attempt *events.Event) {
	if call, undone := s.undone[attempt.CallPosition()]; undone {
		if s.begun[attempt.CallPosition()] = true; call.success != nil {
			s.owed = append(s.owed, &events.Event{
				Type: call.success.Type, Run: attempt.Run, Data: events.Data{Ref: attempt.Position, Output: call.success.Output},
			})
		}
	}
}

// keptOutcomes returns the outcomes that are owed to the code.
func (s *State) keptOutcomes() []*events.Event {
	owed := slices.DeleteFunc(s.owed, func(outcome *events.Event) bool { return !s.Wants(outcome) })
	s.owed = nil
	return owed
}

// CheckRewind says why the run cannot be rewound.
func (s *State) CheckRewind() error {
	switch {
	case s.Phase() != events.Failed:
		return fmt.Errorf("it is %s, and only a failed instance can be", s.Phase())
	case s.Ended.Reason == events.Compensated:
		return errors.New("its saga has undone the steps that a rewind would take as done; start it again")
	}
	return nil
}

// Rewind returns a machine that has rerun a failed run from its failure. m must pass CheckRewind and HasCode.
func (m *Machine) Rewind(now time.Time, order *events.Event) (*Machine, error) {
	now = m.TurnTime(now)
	left := standing(m.whole)
	from := failedStep(left, m.Ended.Cause)
	void := left[max(from, 1):]
	order.Type, order.Instance, order.Run, order.Position, order.Time = events.ExecutionRewound, m.Started.Instance, m.Started.Run, m.Length+1, now
	if order.Ref, order.Unseen = void[0].Position, order.Position; from == 0 {
		order.Unseen = 1
	}
	order.Parent = cmp.Or(order.Parent, m.Parent)
	history := append(slices.Clip(m.whole), order)
	state, err := Fold(history, EventQueues{})
	if err != nil {
		return nil, err
	}
	state.unseen = order.Unseen
	next := Resume(m.options, state, history)
	state.unseen, next.fresh = 0, []*events.Event{order}
	// Only the code knows which events it had not read by then, and the run may block or end before it runs again.
	if next.Refuse(m.journal.fault); next.Replay() != nil {
		next.Close()
		return nil, fmt.Errorf("%w: %s", ErrMisfit, next.journal.fault)
	}
	state.Events = next.Queues()
	for _, e := range void {
		if e.Type == events.TimerMoved && state.open[e.Ref] != nil { // or its firing would make the clock jump
			next.record(now, &events.Event{Type: e.Type, Data: e.Data})
		}
	}
	next.Step(now, state.inputsAgain(void)...)
	return next, nil
}

// failedStep is the index of the first input of the step that saw the position cause or, with none, of the last step.
func failedStep(history []*events.Event, cause int) int {
	at := indexOf(history, cmp.Or(cause, history[len(history)-1].Position))
	for at = min(at, len(history)-1); at > 0 && history[at].Type.IsCommand(); {
		at--
	}
	for at > 0 && !history[at-1].Type.IsCommand() {
		at--
	}
	if history[at].Type == events.CustomStatusSet { // it belongs to the step before
		at++
	}
	return at
}

// inputsAgain returns what a rewound run must be told: the inputs of the void stretch that still count,
// and for each call that did not succeed, that it is to be made again.
func (s *State) inputsAgain(void []*events.Event) (inputs []*events.Event) {
	again := func(command *events.Event) {
		if command.Type != events.TimerCreated {
			inputs = append(inputs, &events.Event{Type: failureOf(command), Run: command.Run, Data: events.Data{Ref: command.Position, Rewound: true}})
		}
	}
	answered := map[int]bool{}
	for _, e := range void {
		// What an operator did to a call is not done again: it may be what failed the instance.
		if !e.Type.IsInput() || e.Type == events.RetryOrdered || e.Type == events.TimerRevoked && s.Wants(e) && s.open[e.Ref].Attempt > 0 || e.Type.IsOutcome() && !s.Wants(e) {
			continue
		}
		if answered[e.Ref] = true; e.Type.IsOutcome() && (e.Failure != nil || e.Rewound || s.wasSupplied(s.open[e.Ref].Event)) {
			again(s.open[e.Ref].Event)
		} else {
			inputs = append(inputs, &events.Event{Type: e.Type, Run: e.Run, Data: e.Data})
		}
	}
	for _, call := range s.Calls(events.RetryPick{}) {
		if call.At.Type == events.RetryParked { // as when an operator gave it up
			inputs = append(inputs, &events.Event{Type: events.RetryOrdered, Data: events.Data{Name: call.Name, Ref: call.At.Position, Reason: string(events.RetryResume)}})
		}
	}
	for _, command := range s.openCommands() {
		if !answered[command.Position] {
			again(command)
		}
	}
	return inputs
}

// wasSupplied reports whether an operator gave an undone call its result, which callsOf keeps at no position.
func (s *State) wasSupplied(attempt *events.Event) bool {
	success := s.undone[attempt.CallPosition()].success
	return success != nil && success.Position == 0
}

func failureOf(command *events.Event) events.Type {
	switch {
	case IsDelivery(command):
		return events.Delivered
	case command.Type == events.ChildCreated:
		return events.ChildFailed
	default:
		return events.TaskFailed
	}
}
