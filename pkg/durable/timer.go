package durable

import (
	"slices"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

// Timer is a durable timer. An orchestration that returns a result while one of its timers is pending
// stays Running until the timer fires, so cancel the ones that you no longer need.
type Timer struct {
	future *Future[struct{}]
	*promise
	name     string
	fireAt   time.Time
	position int
}

// After starts a timer that fires once d has passed on the orchestration's clock.
func (c *Context) After(d time.Duration) *Timer { return c.At(c.Now().Add(d)) }

// At starts a timer that fires at t, or at once if t has passed.
func (c *Context) At(t time.Time) *Timer { return c.timer(events.Data{FireAt: t}) }

// Timer is After with a name, by which an operator can find the timer, and fire, move or cancel it. It
// panics unless the name matches [A-Za-z0-9_-]+. Replay does not compare names.
func (c *Context) Timer(name string, d time.Duration) *Timer { return c.TimerAt(name, c.Now().Add(d)) }

// TimerAt is At with a name.
func (c *Context) TimerAt(name string, t time.Time) *Timer {
	return c.timer(events.Data{FireAt: t, Label: mustBeName("timer", name)})
}

func (c *Context) timer(request events.Data) *Timer {
	future := newFuture[struct{}](c)
	t := &Timer{future: future, promise: &future.promise, name: request.Label}
	t.cancel = func() {
		t.run.cancelTimer(t.position)
		t.finish(ErrCancelled)
	}
	if t.start(c, request) {
		c.scope.add(t)
	}
	return t
}

func (t *Timer) start(ctx *Context, request events.Data) (pending bool) {
	t.fireAt = request.FireAt
	if err := ctx.Err(); err != nil {
		t.future.fail(err)
		return false
	}
	created := t.run.startTimer(request, t)
	t.run.timers++
	t.fireAt, t.position, t.settled = created.FireAt, created.Position, false
	return true
}

func (t *Timer) receive(outcome *events.Event) {
	if outcome.Type == events.TimerRevoked {
		t.finish(ErrCancelled)
	} else {
		t.finish(nil)
	}
}

func (t *Timer) finish(err error) {
	t.run.timers--
	t.future.fail(err)
}

// Reset makes the timer fire d from now. Whoever awaits it goes on waiting. One that has fired or was
// cancelled is pending again.
func (t *Timer) Reset(ctx *Context, d time.Duration) { t.ResetAt(ctx, ctx.Now().Add(d)) }

// ResetAt is Reset to an instant.
func (t *Timer) ResetAt(ctx *Context, at time.Time) {
	wasPending := !t.settled
	if wasPending {
		t.run.cancelTimer(t.position)
		t.run.timers--
	}
	if t.start(ctx, events.Data{FireAt: at, Label: t.name}) && !wasPending && !slices.Contains(ctx.scope.members, Awaitable(t)) {
		ctx.scope.add(t)
	}
}

// Sleep waits until d has passed. It fails only if c is cancelled, or an operator cancels the timer.
func (c *Context) Sleep(d time.Duration) error { return c.After(d).Await(c) }

// SleepUntil is Sleep until an instant.
func (c *Context) SleepUntil(t time.Time) error { return c.At(t).Await(c) }

// Await waits for the timer to fire. It returns ErrCancelled if the timer or ctx is cancelled first.
func (t *Timer) Await(ctx *Context) error {
	_, err := t.future.Await(ctx)
	return err
}

// FireAt is the time that the code set the timer for. An operator may have moved it.
func (t *Timer) FireAt() time.Time { return t.fireAt }

// The instants that RFC 3339 can spell.
var (
	firstInstant = time.Date(1, 1, 1, 0, 0, 1, 0, time.UTC)
	lastInstant  = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
)

func (r *run) startTimer(data events.Data, waiter receiver) *events.Event {
	switch data.FireAt = data.FireAt.UTC(); {
	case data.FireAt.Before(firstInstant):
		data.FireAt = firstInstant
	case data.FireAt.After(lastInstant):
		data.FireAt = lastInstant
	}
	created := r.issue(events.TimerCreated, data)
	r.pending[created.Position] = waiter
	return created
}

func (r *run) cancelTimer(position int) {
	delete(r.pending, position)
	r.issue(events.TimerCancelled, events.Data{Ref: position})
}
