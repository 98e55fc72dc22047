package attempt

import (
	"context"
	"errors"

	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// Observer is told that a task's code is about to run. It returns the context for that code, and a function
// to call with the outcome, or nil.
type Observer func(ctx context.Context, task *events.Event) (context.Context, func(Outcome))

// Outcome is how the running of a task's code ended.
type Outcome string

// The outcomes.
const (
	Completed Outcome = "completed"
	Failed    Outcome = "failed"
	TimedOut  Outcome = "timed_out"
	Panicked  Outcome = "panicked"
	Aborted   Outcome = "cancelled"
	Abandoned Outcome = "abandoned" // nothing is reported: the process is stopping, or the owner wants no outcome
)

// Outcomes lists every outcome.
func Outcomes() []Outcome {
	return []Outcome{Completed, Failed, TimedOut, Panicked, Aborted, Abandoned}
}

// observe returns the context for the task's code, and a function to call with its result.
func (a *attempt) observe(ctx context.Context) (context.Context, func(*mail.Result)) {
	var waiting []func(Outcome)
	for _, observer := range a.observers {
		var ended func(Outcome)
		if ctx, ended = observer(ctx, a.Task); ended != nil {
			waiting = append(waiting, ended)
		}
	}
	return ctx, func(result *mail.Result) {
		for _, ended := range waiting {
			ended(a.outcomeOf(result))
		}
	}
}

func (a *attempt) outcomeOf(result *mail.Result) Outcome {
	switch {
	case result == nil:
		return Abandoned
	case result.Failure == nil:
		return Completed
	case errors.Is(result.Failure, durable.ErrPanicked):
		return Panicked
	case errors.Is(result.Failure, durable.ErrAttemptTimeout):
		return TimedOut
	case a.isCancelled():
		return Aborted
	default:
		return Failed
	}
}
