package retry

import (
	"time"

	"github.com/durajet/durajet/pkg/events"
)

// Permanent marks err as one that no retry can fix. It returns nil for nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return advised{err: err, permanent: true}
}

// After marks err with the wait before the next attempt, as a Retry-After header does. The wait replaces
// the policy's own, MaxInterval and Jitter included; MaxAttempts and Timeout still hold. A wait of zero or
// less leaves the policy's own. It returns nil for nil.
func After(err error, wait time.Duration) error {
	if err == nil {
		return nil
	}
	return advised{err: err, wait: wait}
}

type advised struct {
	err       error
	permanent bool
	wait      time.Duration
}

func (a advised) Error() string { return a.err.Error() }
func (a advised) Unwrap() error { return a.err }

func (a advised) RetryAdvice() (bool, time.Duration) { return a.permanent, a.wait }

// adviceOf sums up the advice anywhere in err's chain.
func adviceOf(err error) (permanent bool, wait time.Duration) {
	if err == nil {
		return false, 0
	}
	return events.NewFailure(err).RetryAdvice()
}
