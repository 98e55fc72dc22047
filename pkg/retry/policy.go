// Package retry holds a retry policy and the decision that it makes after a failed attempt.
package retry

import (
	"fmt"
	"math"
	"time"
)

// Policy says how often and how patiently a call is tried. Each decision is recorded in the history,
// so editing a policy changes only the decisions that are still to come.
type Policy struct {
	// FirstInterval is the wait after the first failure. It is required.
	FirstInterval time.Duration
	// MaxAttempts counts the first attempt too. It is required.
	MaxAttempts int
	// Backoff multiplies the wait after each failure. Zero means 1.
	Backoff float64
	// MaxInterval caps the wait. Zero means no cap.
	MaxInterval time.Duration
	// Timeout counts from the call, and no attempt starts after it. Zero means no bound.
	Timeout time.Duration
	// AttemptTimeout fails an attempt that runs for longer. Zero means no bound.
	AttemptTimeout time.Duration
	// Jitter, from 0 to 1, is the largest share of a wait that is taken off at random.
	Jitter float64
	// Park leaves a call that runs out of attempts or time to an operator, who can retry it, give it up or
	// supply its result. An error that is permanent or not handled still fails the call.
	Park bool
	// Handle reports whether an error is worth another attempt. Nil means that all are.
	// Replay does not call it, so it must change nothing.
	Handle func(error) bool
}

// Validate names the first field that cannot be used.
func (p Policy) Validate() error {
	invalid := func(field, rule string, got any) error {
		return fmt.Errorf("retry policy: %s must %s, not %v", field, rule, got)
	}
	switch {
	case p.FirstInterval <= 0:
		return invalid("FirstInterval", "be above zero", p.FirstInterval)
	case p.MaxAttempts < 1:
		return invalid("MaxAttempts", "be at least 1", p.MaxAttempts)
	case p.Backoff < 0 || math.IsNaN(p.Backoff):
		return invalid("Backoff", "be zero or more", p.Backoff)
	case p.MaxInterval < 0:
		return invalid("MaxInterval", "be zero or more", p.MaxInterval)
	case p.Timeout < 0:
		return invalid("Timeout", "be zero or more", p.Timeout)
	case p.AttemptTimeout < 0:
		return invalid("AttemptTimeout", "be zero or more", p.AttemptTimeout)
	case p.Jitter < 0 || p.Jitter > 1 || math.IsNaN(p.Jitter):
		return invalid("Jitter", "be from 0 to 1", p.Jitter)
	}
	return nil
}

// Reason says why retrying stopped.
type Reason string

// The reasons to stop.
const (
	OutOfAttempts Reason = "no attempts left"
	OutOfTime     Reason = "retry timeout reached"
	NotHandled    Reason = "the policy does not retry this error"
	IsPermanent   Reason = "the error is permanent"
	Cancelled     Reason = "cancelled"
	GivenUp       Reason = "an operator gave up"
)

// Attempt is an attempt that failed.
type Attempt struct {
	Number  int           // counts from 1
	Elapsed time.Duration // since the call
	Err     error
	Chance  float64 // in [0, 1), for jitter
}

// Decision is either a reason to stop or, when Stop is empty, the wait before the next attempt.
type Decision struct {
	Wait time.Duration
	Stop Reason
}

// Next decides what follows a failed attempt.
func (p Policy) Next(failed Attempt) Decision {
	permanent, wait := adviceOf(failed.Err)
	switch {
	case permanent:
		return Decision{Stop: IsPermanent}
	case p.Handle != nil && !p.Handle(failed.Err):
		return Decision{Stop: NotHandled}
	case failed.Number >= p.MaxAttempts:
		return Decision{Stop: OutOfAttempts}
	}
	if wait <= 0 {
		wait = p.interval(failed.Number)
		wait -= saturate(float64(wait) * p.Jitter * failed.Chance)
	}
	if p.Timeout > 0 && wait > p.Timeout-failed.Elapsed {
		return Decision{Stop: OutOfTime}
	}
	return Decision{Wait: wait}
}

func (p Policy) interval(attempt int) time.Duration {
	wait := p.FirstInterval
	if p.Backoff != 0 && p.Backoff != 1 && attempt > 1 {
		wait = saturate(float64(wait) * math.Pow(p.Backoff, float64(attempt-1)))
	}
	if p.MaxInterval > 0 {
		return min(wait, p.MaxInterval)
	}
	return wait
}

func saturate(nanoseconds float64) time.Duration {
	if nanoseconds >= math.MaxInt64 {
		return math.MaxInt64
	}
	return time.Duration(math.Round(nanoseconds))
}
