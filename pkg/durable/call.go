package durable

import (
	"encoding/json"
	"time"

	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
)

// call is one call of an activity or a sub-orchestration, with all its attempts. Inputs drive it, not
// the code that awaits it, so it retries whether or not anyone does.
type call struct {
	run     *run
	kind    events.Type // TaskScheduled, ChildCreated or EventSent
	request events.Data
	policy  *retry.Policy
	done    func(output json.RawMessage, err error)
	fits    func(output json.RawMessage) error

	began    time.Time
	first    int             // position of the first attempt
	attempts int             // so far
	attempt  int             // position of the latest attempt
	running  bool            // that attempt has no outcome yet
	timer    int             // position of the pending back-off, or of a child's attempt timeout
	failure  *events.Failure // of the latest attempt that failed
	failedAt int             // position of that failure
	child    string          // instance id of the latest attempt
	holding
	cancelled bool
	timedOut  bool // the running child was cancelled for taking too long
}

func startCall[In, Out any](ctx *Context, c *call, input In) *Future[Out] {
	future, name := newFuture[Out](ctx), c.request.Name
	if err := ctx.Err(); err != nil {
		return future.fail(err)
	}
	if c.policy != nil {
		if err := c.policy.Validate(); err != nil {
			return future.fail(&CallError{Name: name, Cause: err})
		}
	}
	var err error
	if c.request.Input, err = events.EncodePayload(input); err != nil {
		return future.fail(&CallError{Name: name, Cause: badPayload("input of", name, err)})
	}
	c.run, c.began = ctx.run, ctx.Now()
	c.adoptUndone()
	c.request.Input = c.run.seal(c.request.Input)
	c.done = func(output json.RawMessage, err error) {
		if future.fail(err); err != nil {
			future.failure = c.run.failures.note(err, future.round, true)
			return
		}
		future.decode = func() (zero Out, _ error) {
			value, err := events.DecodePayload[Out](c.run.open(output))
			if err != nil {
				return zero, &CallError{Name: name, Attempts: c.attempts, Cause: badPayload("result of", name, err)}
			}
			return value, nil
		}
	}
	c.fits = fits[Out]
	if c.try(); c.kind != events.EventSent && !c.request.Detached { // what is on its way cannot be called back
		future.cancel = c.cancel
		ctx.scope.add(future)
	}
	return future
}

func fits[Out any](output json.RawMessage) error {
	_, err := events.DecodePayload[Out](output)
	return err
}

func (c *call) try() {
	r, request := c.run, c.request
	request.Rewound = c.refresh()
	c.attempts++
	request.Attempt, request.Call, request.Previous = c.attempts, c.first, c.failure
	if c.policy != nil {
		request.Timeout, request.StartBy, request.MaxAttempts = events.Duration(c.policy.AttemptTimeout), c.deadline(), c.maxAttempts()
	}
	if request.Rewound {
		request.Child = c.child
	}
	if c.kind == events.ChildCreated && request.Child == "" {
		request.Child = events.ID(r.journal.Run(), r.journal.NextPosition())
	}
	command := r.issue(c.kind, request)
	c.attempt, c.first, c.child = command.Position, command.CallPosition(), command.Child
	c.running, c.timedOut, c.request.Input = true, false, command.Input // on replay, only the record has been through the codec
	r.pending[c.attempt] = c
	// A worker times an activity. A child has no worker, so it takes a timer.
	if c.kind == events.ChildCreated && command.Timeout > 0 {
		limit := events.Data{FireAt: r.journal.Now().Add(time.Duration(command.Timeout)), Ref: c.attempt}
		c.timer = r.startTimer(limit, c).Position
	}
}

func (c *call) deadline() time.Time {
	if c.policy == nil || c.policy.Timeout == 0 {
		return time.Time{}
	}
	return c.began.Add(c.policy.Timeout)
}

func (c *call) receive(input *events.Event) {
	switch {
	case c.run.frozen:
	case input.Type == events.RetryOrdered:
		c.obey(input)
	case input.Ref != c.timer:
		c.attemptEnded(input)
	case c.running: // a child's timeout
		if c.timer, c.timedOut = 0, input.Type == events.TimerFired; c.timedOut {
			c.cancelAttempt()
		}
	case input.Type == events.TimerRevoked:
		c.timer, c.failedAt = 0, input.Position
		c.giveUp(retry.GivenUp)
	default:
		c.backoffEnded()
	}
}

func (c *call) attemptEnded(outcome *events.Event) {
	c.running = false
	c.stopTimer()
	switch failed := outcome.Failure != nil || outcome.Type == events.TaskFailed || outcome.Type == events.ChildFailed; {
	case outcome.Rewound && !c.cancelled:
		c.try()
		return
	case !failed:
		c.run.failures.succeeded = true
		c.done(outcome.Output, nil)
		return
	}
	switch c.failure, c.failedAt = outcome.Failure, outcome.Position; {
	case c.timedOut:
		c.failure = events.NewFailure(ErrAttemptTimeout)
	case c.failure == nil:
		c.failure = &events.Failure{Message: "no reason given"}
	}
	if c.cancelled {
		c.fail(retry.Cancelled)
		return
	}
	c.afterFailure(outcome.Spared)
}

func (c *call) fail(reason retry.Reason) {
	failed := &CallError{Name: c.request.Name, Attempts: c.attempts, Stopped: reason, Cause: c.failure, position: c.failedAt}
	if reason == retry.Cancelled {
		failed.Cause = cancelledError{c.failure}
	}
	c.done(nil, failed)
}

func (c *call) cancel() {
	if c.cancelled || c.run.frozen {
		return
	}
	c.cancelled = true
	c.stopTimer()
	switch {
	case c.parked != nil:
		c.giveUp(retry.Cancelled)
	case !c.running:
		c.fail(retry.Cancelled)
	case !c.timedOut:
		c.cancelAttempt()
	}
}

func (c *call) cancelAttempt() {
	kind := events.TaskCancelRequested
	if c.kind == events.ChildCreated {
		kind = events.ChildCancelRequested
	}
	c.run.issue(kind, events.Data{Ref: c.attempt})
}

func (c *call) stopTimer() {
	if c.timer != 0 {
		c.run.cancelTimer(c.timer)
		c.timer = 0
	}
}
