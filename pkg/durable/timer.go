package durable

import (
	"time"

	"github.com/durajet/durajet/pkg/events"
)

// Timer is a durable timer. An orchestration that returns a result while one of its timers is pending
// stays Running until the timer fires, so cancel the ones that you no longer need.
type Timer struct {
	future *Future[struct{}]
	*promise
	fireAt time.Time
}

// After starts a timer that fires once d has passed on the orchestration's clock.
func (c *Context) After(d time.Duration) *Timer { return c.At(c.Now().Add(d)) }

// At starts a timer that fires at t, or at once if t has passed.
func (c *Context) At(t time.Time) *Timer { return c.timer(events.Data{FireAt: t}) }

func (c *Context) timer(request events.Data) *Timer {
	r, future := c.run, newFuture[struct{}](c)
	timer := &Timer{future: future, promise: &future.promise, fireAt: request.FireAt}
	if err := c.Err(); err != nil {
		future.fail(err)
		return timer
	}
	finish := func(err error) {
		r.timers--
		future.fail(err)
	}
	created := r.startTimer(request, func() { finish(nil) })
	r.timers++
	timer.fireAt = created.FireAt
	timer.cancel = func() {
		r.cancelTimer(created.Position)
		finish(ErrCancelled)
	}
	c.scope.add(timer)
	return timer
}

// Sleep waits until d has passed. It fails only if c is cancelled.
func (c *Context) Sleep(d time.Duration) error { return c.After(d).Await(c) }

// SleepUntil waits until t. It fails only if c is cancelled.
func (c *Context) SleepUntil(t time.Time) error { return c.At(t).Await(c) }

// Await waits for the timer to fire. It returns ErrCancelled if the timer or ctx is cancelled first.
func (t *Timer) Await(ctx *Context) error {
	_, err := t.future.Await(ctx)
	return err
}

// FireAt is when the timer is due.
func (t *Timer) FireAt() time.Time { return t.fireAt }

// The instants that RFC 3339 can spell.
var (
	firstInstant = time.Date(1, 1, 1, 0, 0, 1, 0, time.UTC)
	lastInstant  = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
)

func (r *run) startTimer(data events.Data, fired func()) *events.Event {
	switch data.FireAt = data.FireAt.UTC(); {
	case data.FireAt.Before(firstInstant):
		data.FireAt = firstInstant
	case data.FireAt.After(lastInstant):
		data.FireAt = lastInstant
	}
	created := r.issue(events.TimerCreated, data)
	r.pending[created.Position] = func(*events.Event) { fired() }
	return created
}

func (r *run) cancelTimer(position int) {
	delete(r.pending, position)
	r.issue(events.TimerCancelled, events.Data{Ref: position})
}
