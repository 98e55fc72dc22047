package durable

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
)

// Activity describes a step that does I/O. It runs at least once, and again only after a crash or a
// failure, so give its effects an idempotency key: see package activity.
type Activity[In, Out any] struct {
	name   string
	policy *retry.Policy
	local  bool
	gate   events.Gate
	key    *func(In) string // a pointer keeps descriptors comparable
}

// NewActivity describes an activity. The name is stored in histories, so keep it when you rename the code.
// It panics unless the name matches [A-Za-z0-9_-]+.
func NewActivity[In, Out any](name string) Activity[In, Out] {
	return Activity[In, Out]{name: mustBeName("activity", name)}
}

// Name is the name that the activity's tasks are published under.
func (a Activity[In, Out]) Name() string { return a.name }

// WithRetry returns a copy whose calls are retried. Without a policy a call has one attempt.
func (a Activity[In, Out]) WithRetry(policy retry.Policy) Activity[In, Out] {
	a.policy = &policy
	return a
}

// Local returns a copy whose calls run in the orchestrator, which must be given the activity's binding.
// That saves a write on each call; retries and history are the same.
func (a Activity[In, Out]) Local() Activity[In, Out] {
	a.local = true
	return a
}

// Call runs the activity and waits for its result. It fails with a *CallError, or ErrCancelled.
func (a Activity[In, Out]) Call(ctx *Context, input In) (Out, error) {
	return a.Start(ctx, input).Await(ctx)
}

// Start runs the activity without waiting for it.
func (a Activity[In, Out]) Start(ctx *Context, input In) *Future[Out] {
	if a.local && ctx.run.registry.Activity(a.name) == nil {
		panic(fmt.Sprintf("durable: local activity %q is not bound in the orchestrator", a.name))
	}
	c := &call{kind: events.TaskScheduled, policy: a.policy, request: events.Data{Name: a.name, Local: a.local, Gate: a.gateFor(input)}}
	return startCall[In, Out](ctx, c, input)
}

// Bind gives the activity its code, for a worker or, if it is called locally, an orchestrator.
func (a Activity[In, Out]) Bind(code func(context.Context, In) (Out, error)) Binding {
	return Binding{name: a.name, activity: func(ctx context.Context, payload json.RawMessage) (json.RawMessage, error) {
		input, err := events.DecodePayload[In](payload)
		if err != nil {
			return nil, retry.Permanent(badPayload("input of", a.name, err))
		}
		result, err := code(ctx, input)
		return encodeResult(a.name, result, err)
	}}
}

func encodeResult[Out any](name string, result Out, err error) (json.RawMessage, error) {
	if err != nil {
		return nil, err
	}
	output, err := events.EncodePayload(result)
	if err != nil {
		return nil, retry.Permanent(badPayload("result of", name, err))
	}
	return output, nil
}
