package durable

import (
	"errors"
	"slices"
)

// Awaitable is a [*Future] of any type, or a [*Timer].
type Awaitable interface {
	// Done reports whether Await would return without waiting.
	Done() bool
	// Cancel asks for the work to stop. It does nothing once there is an outcome.
	Cancel()

	base() *promise
	spent() bool
}

// promise is the part of a future that has no type.
type promise struct {
	run     *run
	settled bool
	order   int // when it settled, on the run's own count; races compare this
	changed signal
	cancel  func()
	queue   *queue // for an external event, where it comes from
	take    func() // for an external event, takes it from the queue and settles
	scope   *scope // for a branch, what it started
	round   int    // how many inputs the run had seen when it began
	failure *failure
}

func (p *promise) base() *promise { return p }

// Done reports whether Await would return without waiting.
func (p *promise) Done() bool {
	p.run.haltIfStopped()
	_, ready := p.ready()
	return ready
}

// Cancel asks for the work to stop. A timer or an event wait ends at once with ErrCancelled. An activity
// or a child gets no further attempt, and Await gives the real outcome of one that was already running.
// A branch's Context is cancelled.
func (p *promise) Cancel() {
	if p.run.mustReplay(); !p.spent() && p.cancel != nil {
		p.cancel()
	}
}

// spent reports whether cancelling can have no effect. A branch that returned may have left work running.
func (p *promise) spent() bool {
	return p.settled && (p.scope == nil || !slices.ContainsFunc(p.scope.members, func(a Awaitable) bool { return !a.spent() }))
}

func (p *promise) ready() (order int, ok bool) {
	if !p.settled && p.queue != nil && len(p.queue.events) > 0 {
		return p.queue.events[0].order, true
	}
	return p.order, p.settled
}

// Future is the outcome of an activity, a sub-orchestration, a branch or a wait for an event.
type Future[T any] struct {
	promise
	value  T
	err    error
	decode func() (T, error) // runs in the awaiting branch, like all of the author's code
}

func newFuture[T any](ctx *Context) *Future[T] {
	return &Future[T]{promise: promise{run: ctx.run, round: ctx.run.inputs}}
}

func (f *Future[T]) settle(value T, err error) {
	f.value, f.err = value, err
	f.settled, f.order = true, f.run.tick()
	f.run.notify(&f.changed)
}

func (f *Future[T]) fail(err error) *Future[T] {
	var zero T
	f.settle(zero, err)
	return f
}

// Await waits for the outcome. If ctx is cancelled first, it returns ErrCancelled.
func (f *Future[T]) Await(ctx *Context) (T, error) {
	if _, err := First(ctx, f); err != nil {
		var zero T
		return zero, err
	}
	if f.failure != nil {
		f.failure.awaited = true
	}
	if f.decode != nil {
		f.value, f.err = f.decode()
		f.decode = nil
	}
	return f.value, f.err
}

// First waits until one of the candidates is done, and returns the one whose outcome was recorded first.
// It cancels nothing. An event wait that wins receives its event; one that loses leaves it in the queue.
// The error is ErrCancelled if ctx is cancelled first.
func First(ctx *Context, candidates ...Awaitable) (Awaitable, error) {
	ctx.run.mustReplay()
	if len(candidates) == 0 {
		return nil, errors.New("durable.First needs something to wait for")
	}
	for {
		cancelled := ctx.Err()
		// What the cancellation itself settled does not win: a cancelled deadline has not passed.
		winner, order := earliest(candidates)
		if winner != nil && (cancelled == nil || order < ctx.scope.cancelledAt) {
			if p := winner.base(); !p.settled {
				p.take()
			}
			return winner, nil
		}
		if cancelled != nil {
			return nil, cancelled
		}
		ctx.waitForAny(candidates)
	}
}

func earliest(candidates []Awaitable) (winner Awaitable, best int) {
	for _, candidate := range candidates {
		if order, ready := candidate.base().ready(); ready && (winner == nil || order < best) {
			winner, best = candidate, order
		}
	}
	return winner, best
}

func (c *Context) waitForAny(candidates []Awaitable) {
	c.run.listen(&c.scope.changed)
	for _, candidate := range candidates {
		p := candidate.base()
		c.run.listen(&p.changed)
		if p.queue != nil {
			c.run.listen(&p.queue.changed)
			c.run.mail.await(p.queue, +1)
		}
	}
	c.run.park()
	for _, candidate := range candidates {
		if q := candidate.base().queue; q != nil {
			c.run.mail.await(q, -1)
		}
	}
}

// All waits for every future, and returns their values in order and their errors joined.
func All[T any](ctx *Context, futures ...*Future[T]) ([]T, error) {
	values := make([]T, len(futures))
	var errs []error
	for i, future := range futures {
		var err error
		if values[i], err = future.Await(ctx); err != nil {
			errs = append(errs, err)
		}
	}
	return values, errors.Join(errs...)
}

// Go runs a branch beside the caller. Branches take turns, switching only where one waits, so they can
// share variables without locks. They stop when the orchestration's function returns.
func Go[T any](ctx *Context, branch func(*Context) (T, error)) *Future[T] {
	ctx.run.mustReplay()
	future := newFuture[T](ctx)
	if err := ctx.Err(); err != nil {
		return future.fail(err)
	}
	inner := &Context{run: ctx.run, scope: new(scope)}
	future.scope = inner.scope
	future.cancel = func() { inner.scope.cancel(ctx.run) }
	ctx.scope.add(future)
	ctx.run.spawn(func() {
		future.settle(branch(inner))
		future.failure = ctx.run.failures.note(future.err, future.round, false)
	})
	return future
}
