package durable

import (
	"encoding/json"
	"fmt"

	"github.com/durajet/durajet/pkg/events"
)

// Update describes a request that an instance checks, acts on and answers.
type Update[In, Out any] struct{ name string }

// NewUpdate describes an update. It panics unless the name matches [A-Za-z0-9_-]+.
func NewUpdate[In, Out any](name string) Update[In, Out] {
	return Update[In, Out]{mustBeName("update", name)}
}

// Name is the name that the update is sent under.
func (u Update[In, Out]) Name() string { return u.name }

// Handle takes the update from now on. A request that fails check, which may be nil, is refused and leaves
// no event; check must change nothing. Any other is recorded, and apply runs in a branch of its own, where
// it may wait. If the run ends first, the caller gets ErrUnanswered: see Context.AwaitUpdates.
func (u Update[In, Out]) Handle(ctx *Context, check func(In) error, apply func(*Context, In) (Out, error)) {
	r := ctx.run
	if r.mustReplay(); r.updates == nil {
		r.updates = map[string]updateHandler{}
	}
	decode := func(payload json.RawMessage) (In, error) {
		input, err := events.DecodePayload[In](payload)
		if err != nil {
			err = badPayload("input of update", u.name, err)
		}
		return input, err
	}
	r.updates[u.name] = updateHandler{
		scope: ctx.scope,
		check: func(payload json.RawMessage) (json.RawMessage, error) {
			input, err := decode(payload)
			if err == nil {
				err = validate(input, payload)
			}
			if err == nil && check != nil {
				err = check(input)
			}
			return nil, err
		},
		apply: func(ctx *Context, payload json.RawMessage) (json.RawMessage, error) {
			input, err := decode(payload)
			if err != nil {
				return nil, err
			}
			output, err := apply(ctx, input)
			return encodeResult(u.name, output, err)
		},
	}
}

type updateHandler struct {
	scope *scope
	check handler
	apply func(*Context, json.RawMessage) (json.RawMessage, error)
}

// CheckUpdate implements replay.Program.
func (r *run) CheckUpdate(name string, input json.RawMessage) error {
	handler, handled := r.updates[name]
	if !handled || r.frozen {
		return fmt.Errorf("%w for update %q", ErrNoHandler, name)
	}
	_, err := r.ask("the check of update "+name, handler.check, input)
	return err
}

func (r *run) update(request *events.Event) {
	r.spawn(func() {
		// A rewind gives the update again at once, perhaps before the code is back where it takes it.
		_ = (&Context{run: r, scope: new(scope)}).Until(func() bool { return r.updates[request.Name].apply != nil })
		r.updating++
		handler := r.updates[request.Name]
		output, err := handler.apply(&Context{run: r, scope: handler.scope}, r.open(request.Input))
		answer := events.Data{Name: request.Name, Ref: request.Position, Key: request.Key, Output: r.seal(output)}
		if err != nil {
			answer.Failure = events.NewFailure(err)
		}
		r.issue(events.UpdateCompleted, answer)
		r.updating--
	})
}

// AwaitUpdates waits until no update is being applied. Call it before returning or continuing as new.
func (c *Context) AwaitUpdates() error { return c.Until(func() bool { return c.run.updating == 0 }) }
