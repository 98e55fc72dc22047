package durabletest

import (
	"context"
	"time"

	"github.com/durajet/durajet/pkg/durable"
)

// Fake gives an activity this code in place of any that it has. Like all activities in a Hub, it runs once
// for each attempt, inside the codec and the interceptors, and takes no time on the hub's clock.
func Fake[In, Out any](h *Hub, a durable.Activity[In, Out], code func(context.Context, In) (Out, error)) {
	h.fakeActivity(a.Name(), fake{binding: a.Bind(code)})
}

// Hold leaves each attempt of an activity running until the test gives its outcome, or its attempt timeout passes.
func Hold[In, Out any](h *Hub, a durable.Activity[In, Out]) {
	h.fakeActivity(a.Name(), fake{held: true, binding: a.Bind(func(ctx context.Context, _ In) (Out, error) {
		given, _ := ctx.Value(outcomeKey{}).(outcome)
		if given.err != nil {
			return *new(Out), given.err
		}
		return decode[Out](h, given.output), nil
	})})
}

// FakeChild answers each call of an orchestration as a child with this function, and starts no instance.
func FakeChild[In, Out any](h *Hub, o durable.Orchestration[In, Out], code func(In) (Out, error)) {
	h.fakes[callee{o.Name(), true}] = fake{child: func(c *call) outcome {
		output, err := code(decode[In](h, c.input))
		if err != nil {
			return outcome{err: err}
		}
		return outcome{output: encode(h, output)}
	}}
}

// HoldChild leaves each call of an orchestration as a child running until the test gives its outcome.
func HoldChild[In, Out any](h *Hub, o durable.Orchestration[In, Out]) {
	h.fakes[callee{o.Name(), true}] = fake{held: true}
}

// Call is one attempt of an activity or a child.
type Call[In, Out any] struct {
	Input    In
	Instance string // that called
	Child    string // the id of a child
	Time     time.Time

	hub  *Hub
	call *call
}

// Calls lists the attempts of an activity so far, in order, whether it is real, faked or held.
func Calls[In, Out any](h *Hub, a durable.Activity[In, Out]) []Call[In, Out] {
	h.t.Helper()
	return callsOf[In, Out](h, callee{a.Name(), false})
}

// ChildCalls is Calls for an orchestration that is called as a child.
func ChildCalls[In, Out any](h *Hub, o durable.Orchestration[In, Out]) []Call[In, Out] {
	h.t.Helper()
	return callsOf[In, Out](h, callee{o.Name(), true})
}

// LastCall is the latest attempt of an activity. If there is none, the test fails.
func LastCall[In, Out any](h *Hub, a durable.Activity[In, Out]) Call[In, Out] {
	h.t.Helper()
	calls := Calls(h, a)
	if len(calls) == 0 {
		h.fatalf("activity %s has not been called", a.Name())
	}
	return calls[len(calls)-1]
}

func callsOf[In, Out any](h *Hub, who callee) (calls []Call[In, Out]) {
	h.t.Helper()
	for _, c := range h.made {
		if c.callee == who {
			calls = append(calls, Call[In, Out]{decode[In](h, c.input), c.caller, c.childID, c.at, h, c})
		}
	}
	return calls
}

// Complete ends a held call with a result. One that comes too late changes nothing, as in a real hub.
func (c Call[In, Out]) Complete(output Out) {
	c.hub.t.Helper()
	c.hub.release(c.call, outcome{output: encode(c.hub, output)})
}

// Fail ends a held call with an error.
func (c Call[In, Out]) Fail(err error) {
	c.hub.t.Helper()
	if err == nil {
		c.hub.fatalf("Fail of %s needs an error", c.call.name)
	}
	c.hub.release(c.call, outcome{err: err})
}

// Cancelled reports whether the call has been told to stop. A held one still awaits its outcome.
func (c Call[In, Out]) Cancelled() bool { return c.call.cancelled }
