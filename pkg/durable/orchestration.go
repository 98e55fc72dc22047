package durable

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
)

// Orchestration describes a durable function. Clients start it, and other orchestrations call it as a child.
type Orchestration[In, Out any] struct {
	name    string
	policy  *retry.Policy
	childID *string
}

// Validator is an input that checks itself. A start is rejected if its input fails the check, or has a
// field that the type lacks: a misspelt field would otherwise pass for one that was left out.
type Validator interface{ Validate() error }

// NewOrchestration describes an orchestration. The name is stored in histories, so keep it when you rename
// the code. It panics unless the name matches [A-Za-z0-9_-]+.
func NewOrchestration[In, Out any](name string) Orchestration[In, Out] {
	return Orchestration[In, Out]{name: mustBeName("orchestration", name)}
}

// Name is the name that the orchestration is started under.
func (o Orchestration[In, Out]) Name() string { return o.name }

// WithRetry returns a copy whose calls as a child are retried. Each attempt is a new run.
func (o Orchestration[In, Out]) WithRetry(policy retry.Policy) Orchestration[In, Out] {
	o.policy = &policy
	return o
}

// WithID returns a copy whose calls as a child use this instance id in place of a generated one.
// The call fails with ErrExists if the id is taken by anything but its own earlier attempt.
func (o Orchestration[In, Out]) WithID(id string) Orchestration[In, Out] {
	o.childID = &id
	return o
}

// Call runs the orchestration as a child and waits for its result. It fails with a *CallError, or ErrCancelled.
func (o Orchestration[In, Out]) Call(ctx *Context, input In) (Out, error) {
	return o.Start(ctx, input).Await(ctx)
}

// Start runs the orchestration as a child without waiting for it. The parent's end cancels it.
func (o Orchestration[In, Out]) Start(ctx *Context, input In) *Future[Out] {
	c := &call{kind: events.ChildCreated, policy: o.policy, request: events.Data{Name: o.name}}
	if o.childID != nil {
		if err := events.CheckInstanceID(*o.childID); err != nil {
			return newFuture[Out](ctx).fail(&CallError{Name: o.name, Cause: err})
		}
		c.request.Child = *o.childID
	}
	return startCall[In, Out](ctx, c, input)
}

// ContinueAsNew is what the orchestration returns to start over with this input and an empty history.
// The instance keeps its id, its parent and its unread events.
//
//	return Counter.ContinueAsNew(sum)
func (o Orchestration[In, Out]) ContinueAsNew(input In) (zero Out, _ error) {
	payload, err := events.EncodePayload(input)
	if err != nil {
		return zero, badPayload("input of", o.name, err)
	}
	return zero, &continuation{o.name, payload}
}

type continuation struct {
	name  string
	input json.RawMessage
}

func (c *continuation) Error() string { return c.name + " continues as new" }

// Bind gives the orchestration its code, for an orchestrator.
func (o Orchestration[In, Out]) Bind(code func(*Context, In) (Out, error)) Binding {
	decode := func(payload json.RawMessage) (In, error) {
		input, err := events.DecodePayload[In](payload)
		if err != nil {
			err = badPayload("input of", o.name, err)
		}
		return input, err
	}
	return Binding{
		name: o.name,
		checkInput: func(payload json.RawMessage) error {
			input, err := decode(payload)
			if err == nil {
				if err = validate(input, payload); err != nil {
					err = badPayload("input of", o.name, err)
				}
			}
			return err
		},
		orchestration: func(ctx *Context, payload json.RawMessage) (json.RawMessage, error) {
			input, err := decode(payload)
			if err != nil {
				panic(err) // it fitted when it was accepted, so this build is at fault: block, do not fail
			}
			result, err := code(ctx, input)
			if next, ok := errors.AsType[*continuation](err); ok && next.name != o.name {
				panic(fmt.Sprintf("durable: %s cannot continue as %s", o.name, next.name))
			}
			return encodeResult(o.name, result, err)
		},
	}
}

func validate[In any](input In, payload json.RawMessage) error {
	validator, checksItself := any(input).(Validator)
	if !checksItself {
		if validator, checksItself = any(&input).(Validator); !checksItself {
			return nil
		}
	}
	if len(payload) > 0 {
		strict := json.NewDecoder(bytes.NewReader(payload))
		strict.DisallowUnknownFields()
		if err := strict.Decode(new(In)); err != nil {
			return err
		}
	}
	return validator.Validate()
}
