package durable

import (
	"maps"
	"slices"
	"strings"

	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// Event describes an external event whose data is a T.
type Event[T any] struct{ name string }

// NewEvent describes an external event. Its name ignores letter case. It panics unless the name matches [A-Za-z0-9_-]+.
func NewEvent[T any](name string) Event[T] { return Event[T]{mustBeName("event", name)} }

// Name is the name that the event is raised under.
func (e Event[T]) Name() string { return e.name }

// Wait receives the next event of this name, which may have arrived already.
func (e Event[T]) Wait(ctx *Context) (T, error) { return e.Next(ctx).Await(ctx) }

// Next returns a wait for the next event of this name. The event stays in its queue until the wait is
// awaited or wins a First, so a wait that is left behind loses nothing.
func (e Event[T]) Next(ctx *Context) *Future[T] {
	future := newFuture[T](ctx)
	future.queue = ctx.run.mail.queue(e.name)
	future.cancel = func() { future.fail(ErrCancelled) }
	future.take = func() {
		next := ctx.run.mail.take(future.queue)
		value, err := events.DecodePayload[T](ctx.run.open(next.Input))
		if err != nil {
			var zero T
			value, err = zero, badPayload("data of event", e.name, err)
		}
		future.settle(value, err)
		future.order = next.order
	}
	return future
}

// Send raises the event on another instance, once, and in order with the others that this one sends there.
// It goes whether or not the future is awaited, which fails with ErrUndelivered if that instance has
// finished or does not start within five seconds.
func (e Event[T]) Send(ctx *Context, instance string, data T) *Future[struct{}] {
	if err := events.CheckInstanceID(instance); err != nil {
		return newFuture[struct{}](ctx).fail(&CallError{Name: e.name, Cause: err})
	}
	return startCall[T, struct{}](ctx, &call{kind: events.EventSent, request: events.Data{Name: e.name, Child: instance}}, data)
}

// mailbox holds the events that the code has not received, by lower-case name.
type mailbox struct {
	queues map[string]*queue
	active map[string]*queue // those with events or waiters, so that summing up skips the rest
}

type queue struct {
	name    string
	events  []queued
	waiters int
	changed signal
}

type queued struct {
	events.Raised
	order int
}

func (m *mailbox) queue(name string) *queue {
	name = strings.ToLower(name)
	if m.queues == nil {
		m.queues, m.active = map[string]*queue{}, map[string]*queue{}
	}
	if m.queues[name] == nil {
		m.queues[name] = &queue{name: name}
	}
	return m.queues[name]
}

func (m *mailbox) add(raised *events.Event, order int) *signal {
	q := m.queue(raised.Name)
	q.events = append(q.events, queued{events.Raised{Name: raised.Name, Input: raised.Input}, order})
	m.track(q)
	return &q.changed
}

func (m *mailbox) take(q *queue) queued {
	next := q.events[0]
	q.events[0], q.events = queued{}, q.events[1:]
	m.track(q)
	return next
}

func (m *mailbox) await(q *queue, delta int) {
	q.waiters += delta
	m.track(q)
}

func (m *mailbox) track(q *queue) {
	if q.waiters > 0 || len(q.events) > 0 {
		m.active[q.name] = q
	} else {
		delete(m.active, q.name)
	}
}

// unread lists the events in the order of their arrival.
func (m *mailbox) unread() []events.Raised {
	var all []queued
	for _, q := range m.active {
		all = append(all, q.events...)
	}
	slices.SortFunc(all, func(a, b queued) int { return a.order - b.order })
	raised := make([]events.Raised, len(all))
	for i, e := range all {
		raised[i] = e.Raised
	}
	return raised
}

// Queues implements replay.Program.
func (r *run) Queues() (queues replay.EventQueues) {
	if len(r.mail.active) == 0 {
		return queues
	}
	for _, name := range slices.Sorted(maps.Keys(r.mail.active)) {
		q := r.mail.active[name]
		if len(q.events) > 0 {
			queues.CountUnread(name, len(q.events))
		} else if !r.frozen && len(queues.Awaited) < replay.MaxQueueNames {
			queues.Awaited = append(queues.Awaited, name)
		}
	}
	return queues
}
