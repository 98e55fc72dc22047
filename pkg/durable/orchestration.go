package durable

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
)

// Orchestration describes a durable function. Clients start it, and other orchestrations call it as a child.
type Orchestration[In, Out any] struct {
	name    string
	policy  *retry.Policy
	childID *string
	version int
	tags    map[string]string
	notify  string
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

// Version returns a copy that stands for one version of the code, counted from 1. Bind several to run them
// side by side; a Bind with no Version is version 1. A start that names no version takes the newest, and the
// instance stays on it until it continues as new through another Version.
func (o Orchestration[In, Out]) Version(number int) Orchestration[In, Out] {
	if o.version = number; number < 1 {
		panic(fmt.Sprintf("durable: version %d of %s: versions count from 1", number, o.name))
	}
	return o
}

// VersionNumber is the number given to Version, or zero.
func (o Orchestration[In, Out]) VersionNumber() int { return o.version }

// WithTags returns a copy whose calls as a child have these tags as well as their parent's.
func (o Orchestration[In, Out]) WithTags(tags map[string]string) Orchestration[In, Out] {
	o.tags = tags
	return o
}

// Ended tells of the end of a detached child.
type Ended = events.Ended

// WithNotice returns a copy whose detached starts raise an event on their starter when they end. Unlike a
// child's result, that reaches the starter after it has continued as new.
func (o Orchestration[In, Out]) WithNotice(event Event[Ended]) Orchestration[In, Out] {
	o.notify = event.name
	return o
}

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
	c, err := o.asChild(ctx)
	if err != nil {
		return newFuture[Out](ctx).fail(err)
	}
	c.policy = o.policy
	return startCall[In, Out](ctx, c, input)
}

// StartDetached starts an instance that lives its own life: nothing awaits it, and the caller's end or
// cancellation does not reach it. It returns the instance's id once the start is accepted.
func (o Orchestration[In, Out]) StartDetached(ctx *Context, input In) (id string, _ error) {
	c, err := o.asChild(ctx)
	if err != nil {
		return "", err
	}
	c.request.Detached, c.request.Notify = true, o.notify
	if _, err := startCall[In, struct{}](ctx, c, input).Await(ctx.Detached()); err != nil {
		return "", err
	}
	return c.child, nil
}

func (o Orchestration[In, Out]) asChild(ctx *Context) (*call, error) {
	c := &call{kind: events.ChildCreated, request: events.Data{Name: o.name, Version: o.version, Tags: ctx.run.tags}}
	var err error
	if len(o.tags) > 0 {
		c.request.Tags = ctx.Tags()
		maps.Copy(c.request.Tags, o.tags)
		err = events.CheckTags(c.request.Tags)
	}
	if o.childID != nil {
		c.request.Child, err = *o.childID, cmp.Or(err, events.CheckInstanceID(*o.childID))
	}
	if err != nil {
		return nil, &CallError{Name: o.name, Cause: err}
	}
	return c, nil
}

// ContinueAsNew is what the orchestration returns to start over with this input and an empty history.
// The instance keeps its id, tags, parent and its unread events.
//
//	return Counter.ContinueAsNew(sum)
func (o Orchestration[In, Out]) ContinueAsNew(input In) (zero Out, _ error) {
	payload, err := events.EncodePayload(input)
	if err != nil {
		return zero, badPayload("input of", o.name, err)
	}
	return zero, &continuation{o.name, o.version, payload}
}

type continuation struct {
	name    string
	version int
	input   json.RawMessage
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
		name: o.name, version: max(o.version, 1),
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
