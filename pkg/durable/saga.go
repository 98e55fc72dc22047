package durable

import (
	"errors"
	"fmt"
	"slices"
)

// Saga collects what undoes the steps of a business transaction. Its zero value is ready to use.
type Saga struct{ undo []func(*Context) error }

// Add notes how to undo a step. Add it before the step if the undoing is safe without it: a step that
// fails, or is cancelled, may still have had its effect.
func (s *Saga) Add(undo func(*Context) error) { s.undo = append(s.undo, undo) }

// Compensate undoes the steps, the last first, and returns cause joined with the errors of those that could
// not be undone. Cancellation does not reach it, and it first waits for the calls that ctx's cancellation
// interrupted, so that no step ends after its undoing. If cause is nil, it does nothing.
//
// An instance that has compensated cannot be rewound, because a rewind takes finished steps as done.
func (s *Saga) Compensate(ctx *Context, cause error) error {
	if cause == nil || len(s.undo) == 0 {
		return cause
	}
	steps, errs, cleanup := s.undo, []error{cause}, ctx.Detached()
	s.undo, ctx.run.compensated = nil, true
	for _, call := range ctx.scope.interrupted {
		_, _ = First(cleanup, call)
	}
	for i, undo := range slices.Backward(steps) {
		if err := undo(cleanup); err != nil {
			errs = append(errs, fmt.Errorf("undo step %d: %w", i+1, err))
		}
	}
	return errors.Join(errs...)
}

// RunSaga runs steps, and compensates if they return an error.
func RunSaga[T any](ctx *Context, steps func(*Saga) (T, error)) (T, error) {
	var saga Saga
	value, err := steps(&saga)
	if _, continues := errors.AsType[*continuation](err); continues {
		return value, err
	}
	return value, saga.Compensate(ctx, err)
}

// Later returns a function that calls the activity and drops its result, for Saga.Add.
func (a Activity[In, Out]) Later(input In) func(*Context) error {
	return func(ctx *Context) error {
		_, err := a.Call(ctx, input)
		return err
	}
}
