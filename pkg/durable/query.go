package durable

import (
	"encoding/json"
	"fmt"

	"github.com/durajet/durajet/pkg/events"
)

// Query describes a question that an instance answers from its variables, with no write.
type Query[In, Out any] struct{ name string }

// NewQuery describes a query. It panics unless the name matches [A-Za-z0-9_-]+.
func NewQuery[In, Out any](name string) Query[In, Out] {
	return Query[In, Out]{mustBeName("query", name)}
}

// Name is the name that the query is asked under.
func (q Query[In, Out]) Name() string { return q.name }

// Handle answers the query from now on, also once the instance has ended. answer runs between the code's
// waits. It must change nothing, since replay does not call it.
func (q Query[In, Out]) Handle(ctx *Context, answer func(In) (Out, error)) {
	r := ctx.run
	if r.mustReplay(); r.queries == nil {
		r.queries = map[string]handler{}
	}
	r.queries[q.name] = func(payload json.RawMessage) (json.RawMessage, error) {
		input, err := events.DecodePayload[In](payload)
		if err != nil {
			return nil, badPayload("input of query", q.name, err)
		}
		output, err := answer(input)
		return encodeResult(q.name, output, err)
	}
}

type handler func(json.RawMessage) (json.RawMessage, error)

// Query implements replay.Program.
func (r *run) Query(name string, input json.RawMessage) (json.RawMessage, error) {
	if r.queries[name] == nil {
		return nil, fmt.Errorf("%w for query %q", ErrNoHandler, name)
	}
	output, err := r.ask("the handler of query "+name, r.queries[name], input)
	if err != nil {
		return nil, err
	}
	return events.Seal(r.registry.codec, output)
}

// ask calls a function of the author's that must leave no trace in the run. Its panic is only its caller's error.
func (r *run) ask(what string, code handler, input json.RawMessage) (output json.RawMessage, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%w in %s: %v", ErrPanicked, what, value)
		}
	}()
	if input, err = events.Open(r.registry.codec, input); err == nil {
		r.liveOnly(what, func() { output, err = code(input) })
	}
	return output, err
}
