package replay

import (
	"maps"
	"slices"

	"github.com/durajet/durajet/pkg/events"
)

const (
	maxDistinctErrors = 10
	maxErrorText      = 512
	maxRetries        = 20 // in a status
)

// retried is a call that has a policy and has failed.
type retried struct {
	events.Retry
	failure *events.Failure // the last
	attempt int             // position of the latest attempt
	timer   int             // position of the latest back-off
	parked  *events.Event
}

type failedAttempt struct {
	attempt *events.Event
	failure *events.Failure
}

// unretried is the latest step's failures of attempts that were made with no policy. A deploy may have given
// their calls one since, which shows only when the code backs off or parks.
type unretried struct {
	failed   map[int]failedAttempt // by position
	answered bool                  // the step has issued a command
}

func (u *unretried) add(failed failedAttempt) {
	if u.failed == nil {
		u.failed = map[int]failedAttempt{}
	}
	u.failed[failed.attempt.Position] = failed
}

// take returns the failure that e goes on from, if there is one.
func (u *unretried) take(e *events.Event) (failed failedAttempt, retried bool) {
	switch {
	case u.failed == nil:
	case e.Type.IsCommand():
		failed, retried = u.failed[e.Ref]
		u.answered, retried = true, retried && (e.Type == events.RetryParked || e.Type == events.TimerCreated && e.Attempt > 0)
	case u.answered:
		*u = unretried{}
	}
	return failed, retried
}

// applyRetries runs before e changes anything else.
func (s *State) applyRetries(e *events.Event) {
	c := s.open[e.Ref]
	if c != nil && e.Type == events.RetryStopped {
		c.abandoned = true
	}
	if failed, retried := s.unretried.take(e); retried {
		s.noteFailure(failed.attempt, failed.failure)
	}
	switch failed := (e.Type == events.TaskFailed || e.Type == events.ChildFailed) && c != nil && !c.abandoned && e.Failure != nil; {
	case failed && c.MaxAttempts > 0:
		s.noteFailure(c.Event, e.Failure)
	case failed:
		s.unretried.add(failedAttempt{c.Event, e.Failure})
	case len(s.retries) == 0:
	case (e.Type == events.TaskCompleted || e.Type == events.ChildCompleted) && c != nil:
		s.forgetRetry(s.retries[c.CallPosition()])
	case e.Type == events.TaskScheduled || e.Type == events.ChildCreated:
		if r := s.retries[e.Call]; r != nil {
			delete(s.attempts, r.attempt)
			r.attempt, r.parked, s.attempts[e.Position] = e.Position, nil, r
		}
	case s.attempts[e.Ref] == nil:
	case e.Type == events.TimerCreated && e.Attempt > 0:
		s.attempts[e.Ref].timer, s.attempts[e.Ref].parked = e.Position, nil
	case e.Type == events.RetryParked:
		s.attempts[e.Ref].parked = e
	case e.Type == events.RetryStopped:
		r := s.attempts[e.Ref]
		if s.forgetRetry(r); e.Reason != Supplied {
			s.lastStopped = &r.Retry
		}
	}
}

// Supplied is the reason of the RetryStopped of a call whose result an operator gave.
const Supplied = "an operator supplied the result"

// PausedByOperator is the reason of the RetryParked of a call that is paused.
const PausedByOperator = "paused by an operator"

func (s *State) forgetRetry(r *retried) {
	if r != nil {
		r.State = events.RetryOver
		delete(s.retries, r.Call)
		delete(s.attempts, r.attempt)
	}
}

func (s *State) noteFailure(attempt *events.Event, failure *events.Failure) {
	message, r := events.Clip(failure.Message, maxErrorText), s.retries[attempt.CallPosition()]
	if r == nil {
		if s.retries == nil {
			s.retries, s.attempts = map[int]*retried{}, map[int]*retried{}
		}
		r = &retried{Retry: events.Retry{Call: attempt.CallPosition(), Name: attempt.Name, First: message}, attempt: attempt.Position}
		s.retries[r.Call], s.attempts[r.attempt] = r, r
	}
	r.failure, r.Last = failure, message
	r.Failures++
	at := slices.IndexFunc(r.Errors, func(known events.ErrorCount) bool { return known.Message == message })
	if at < 0 {
		if at = min(len(r.Errors), maxDistinctErrors); at == maxDistinctErrors {
			message = "others"
		}
		if at == len(r.Errors) {
			r.Errors = append(r.Errors, events.ErrorCount{Message: message})
		}
	}
	r.Errors[at].Count++
}

// Standing is a call that an operator can act on.
type Standing struct {
	events.Retry
	// At is the command that the call waits on: its attempt, its back-off or its RetryParked.
	At *events.Event
}

func (s *State) standing(r *retried) Standing {
	call := Standing{Retry: r.Retry}
	call.Errors = slices.Clone(r.Errors)
	for _, link := range r.failure.Chain {
		call.Kinds = append(call.Kinds, link.Kind, link.Type)
	}
	call.Kinds = slices.DeleteFunc(call.Kinds, func(kind string) bool { return kind == "" })
	switch attempt, timer := s.open[r.attempt], s.open[r.timer]; {
	case s.Ended != nil:
		call.State = events.RetryOver
	case attempt != nil:
		call.State, call.At = events.RetryRunning, attempt.Event
	case timer != nil:
		call.State, call.At, call.NextAt = events.RetryWaiting, timer.Event, timer.FireAt
	case r.parked == nil:
		call.State = events.RetryOver
	case r.parked.Reason == PausedByOperator:
		call.State, call.At = events.RetryPaused, r.parked
	default:
		call.State, call.At = events.RetryIsParked, r.parked
	}
	return call
}

// Calls lists, in order, the calls that a pick is for.
func (s *State) Calls(pick events.RetryPick) (calls []Standing) {
	for _, first := range slices.Sorted(maps.Keys(s.retries)) {
		if call := s.standing(s.retries[first]); pick.Picks(&call.Retry) {
			calls = append(calls, call)
		}
	}
	if pick.Activity == "" && pick.Call == 0 || pick.FailedOnly || s.Ended != nil {
		return calls
	}
	for _, c := range s.openCommands() {
		call := Standing{events.Retry{Call: c.CallPosition(), Name: c.Name, State: events.RetryRunning}, c}
		if c.Type != events.TimerCreated && !IsDelivery(c) && !s.open[c.Position].abandoned && s.retries[call.Call] == nil && pick.Picks(&call.Retry) {
			calls = append(calls, call)
		}
	}
	return calls
}

// describeRetries adds to a status the calls that have failed, and the waits of those that need an operator.
func (s *State) describeRetries(status *events.Status) {
	for _, call := range s.Calls(events.RetryPick{}) {
		if len(status.Retries) == maxRetries {
			status.MoreRetries++
			continue
		}
		if status.Retries = append(status.Retries, call.Retry); call.At.Type == events.RetryParked {
			status.WaitingOn = append(status.WaitingOn, events.Wait{
				Kind: events.WaitOperator, Name: call.Name, Position: call.At.Position, Attempt: call.At.Attempt, LastError: call.Last,
				Summary: "an operator: " + call.Name + " is " + string(call.State) + " (" + call.At.Reason + ")",
			})
		}
	}
	if s.lastStopped != nil && status.Phase != events.Completed {
		status.Retries = append(status.Retries, *s.lastStopped)
	}
}
