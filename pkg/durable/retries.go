package durable

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
	"github.com/durajet/durajet/pkg/retry"
)

// holding is what a call knows of its waits between attempts.
type holding struct {
	due      time.Time     // of the latest back-off
	paused   bool          // by an operator
	parked   *events.Event // the RetryParked that holds
	forgiven int           // attempts that were made before an operator gave it all its attempts again
}

// sequel is what follows a failed attempt: another at once, a wait, parking or the end of the call.
type sequel struct {
	retry.Decision
	again, waits bool
	park         string // the reason
}

func (c *call) afterFailure(spared bool) {
	switch next := c.decide(spared); {
	case next.again:
		c.attempts--
		c.try()
	case next.waits:
		c.backOff(c.run.journal.Now().Add(next.Wait))
	case next.park != "":
		c.due = c.run.journal.Now().Add(next.Wait)
		c.park(next.park)
	case next.Stop != "":
		c.giveUp(next.Stop)
	default:
		c.fail("")
	}
}

// recordedSequel is what the history says follows the latest attempt. On replay that holds, whatever the policy says today.
func (c *call) recordedSequel() sequel {
	switch next := c.run.journal.Peek(); {
	case next == nil || c.run.closed:
	case next.Type == c.kind && next.Call == c.first:
		return sequel{again: true}
	case next.Ref != c.attempt:
	case next.Type == events.TimerCreated:
		return sequel{waits: true}
	case next.Type == events.RetryParked:
		return sequel{park: next.Reason}
	case next.Type == events.RetryStopped:
		return sequel{Decision: retry.Decision{Stop: retry.Reason(next.Reason)}}
	}
	return sequel{}
}

func (c *call) decide(spared bool) (next sequel) {
	r := c.run
	switch {
	case r.journal.Replaying():
		return c.recordedSequel()
	case c.policy == nil:
		return sequel{again: spared}
	case c.kind == events.TaskScheduled && errors.Is(c.failure, ErrTooLate):
		return c.outOf(retry.OutOfTime)
	}
	failed := retry.Attempt{Number: c.attempts - c.forgiven, Elapsed: r.journal.Now().Sub(c.began), Err: c.failure}
	if c.policy.Jitter > 0 {
		failed.Chance = seeded(events.ID(r.journal.Run(), c.attempt)).Float64()
	}
	r.liveOnly("a retry policy's Handle", func() { next.Decision = c.policy.Next(failed) })
	switch {
	case next.Stop == retry.IsPermanent || next.Stop == retry.NotHandled:
	case c.paused && (spared || next.Stop == ""):
		next.park = replay.PausedByOperator
	case spared && !c.isLate():
		next.again = true
	case next.Stop != "":
		return c.outOf(next.Stop)
	default:
		next.waits = true
	}
	return next
}

func (c *call) outOf(what retry.Reason) sequel {
	if c.policy.Park {
		return sequel{park: string(what)}
	}
	return sequel{Decision: retry.Decision{Stop: what}}
}

func (c *call) isLate() bool {
	deadline := c.deadline()
	return !deadline.IsZero() && c.run.journal.Now().After(deadline)
}

func (c *call) maxAttempts() int {
	if c.policy == nil {
		return 0
	}
	return max(c.forgiven+c.policy.MaxAttempts, c.policy.MaxAttempts, c.attempts) // the sum can overflow
}

func (c *call) backOff(until time.Time) {
	backoff := events.Data{Name: c.request.Name, Ref: c.attempt, Attempt: c.attempts + 1, MaxAttempts: c.maxAttempts(), FireAt: until}
	created := c.run.startTimer(backoff, c)
	c.timer, c.due = created.Position, created.FireAt
}

func (c *call) backoffEnded() {
	c.timer = 0
	next := c.recordedSequel()
	if c.refresh(); !c.run.journal.Replaying() && c.isLate() { // after an outage a back-off can end past the timeout
		next = c.outOf(retry.OutOfTime)
	}
	switch {
	case next.park != "":
		c.park(next.park)
	case next.Stop != "":
		c.giveUp(next.Stop)
	default:
		c.try()
	}
}

func (c *call) park(reason string) {
	c.parked = c.run.issue(events.RetryParked, events.Data{Name: c.request.Name, Ref: c.attempt, Attempt: c.attempts, Reason: reason, FireAt: c.due})
	c.run.pending[c.parked.Position] = c
}

func (c *call) unpark() (parked *events.Event) {
	if parked, c.parked = c.parked, nil; parked != nil {
		delete(c.run.pending, parked.Position)
	}
	return parked
}

func (c *call) giveUp(reason retry.Reason) {
	c.stop(string(reason))
	c.fail(reason)
}

func (c *call) stop(reason string) {
	c.unpark()
	c.run.issue(events.RetryStopped, events.Data{Name: c.request.Name, Ref: c.attempt, Reason: reason})
}

// obey carries out an operator's order.
func (c *call) obey(order *events.Event) {
	switch action := events.RetryAction(order.Reason); action {
	case events.RetryPause:
		if c.paused = true; !c.running && c.parked == nil {
			c.stopTimer()
			c.due = cmp.Or(order.FireAt, c.due) // the back-off may have been moved
			c.park(replay.PausedByOperator)
		}
	case events.RetryResume, events.RetryNow:
		if c.paused = c.paused && action == events.RetryNow; c.parked != nil {
			c.goOn(action == events.RetryNow)
		}
	case events.RetryGiveUp:
		c.abandonAttempt()
		if c.failedAt = order.Position; c.failure == nil {
			c.failure = &events.Failure{Message: "the attempt had not ended"}
		}
		c.giveUp(retry.GivenUp)
	case events.RetrySupply:
		c.abandonAttempt()
		c.stop(replay.Supplied)
		c.done(order.Output, nil)
	}
}

// goOn ends parking. The time that it took does not count against the policy's Timeout.
func (c *call) goOn(atOnce bool) {
	parked, now := c.unpark(), c.run.journal.Now()
	if parked.Reason == replay.PausedByOperator {
		if c.began = c.began.Add(now.Sub(parked.Time)); !atOnce && parked.FireAt.After(now) {
			c.backOff(parked.FireAt)
			return
		}
	} else if c.began = now; !atOnce {
		c.forgiven = c.attempts
	}
	c.try()
}

// abandonAttempt stops whatever the call waits on, and takes no outcome from it.
func (c *call) abandonAttempt() {
	c.stopTimer()
	if c.running && !c.cancelled && !c.timedOut {
		c.cancelAttempt()
	}
	c.running = false
	delete(c.run.pending, c.attempt)
}

// CheckResult implements replay.Program.
func (r *run) CheckResult(position int, result json.RawMessage) error {
	c, waiting := r.pending[position].(*call)
	if !waiting || r.frozen {
		return fmt.Errorf("no call waits on position %d", position)
	}
	_, err := r.ask("the decoding of a result", func(plain json.RawMessage) (json.RawMessage, error) { return nil, c.fits(plain) }, result)
	if err != nil {
		return badPayload("result of", c.request.Name, err)
	}
	return nil
}
