// Package activity tells a running activity about its attempt.
package activity

import (
	"context"

	"github.com/durajet/durajet/pkg/events"
)

// Attempt describes one attempt of one call of an activity.
type Attempt struct {
	Activity string
	Instance string // id of the instance that called
	Number   int    // counts from 1
	// Previous is the failure of the attempt before, or nil.
	Previous error
	// IdempotencyKey is the same on every attempt of this call, and differs for any other call.
	IdempotencyKey string
}

type attemptKey struct{}

// Info returns the attempt that ctx belongs to, or the zero Attempt outside an activity.
func Info(ctx context.Context) Attempt {
	attempt, _ := ctx.Value(attemptKey{}).(Attempt)
	return attempt
}

// WithInfo returns a context for which Info gives attempt. Use it to call an activity from a test.
func WithInfo(ctx context.Context, attempt Attempt) context.Context {
	return context.WithValue(ctx, attemptKey{}, attempt)
}

// AttemptOf describes the attempt that a TaskScheduled event asks for.
func AttemptOf(task *events.Event) Attempt {
	attempt := Attempt{Activity: task.Name, Instance: task.Instance, Number: task.Attempt, IdempotencyKey: events.ID(task.Run, task.CallPosition())}
	if task.Previous != nil {
		attempt.Previous = task.Previous
	}
	return attempt
}
