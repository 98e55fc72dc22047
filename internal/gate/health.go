package gate

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// Health is what an outcome says of the dependency. Some say nothing.
type Health string

// The healths.
const (
	Well Health = "well"
	Ill  Health = "ill"
)

// sayNothing are the failures of an attempt that may never have reached its dependency.
var sayNothing = []error{
	durable.ErrCancelled, context.Canceled, durable.ErrTooLate, durable.ErrQueueFull, durable.ErrBadPayload, durable.ErrKilledWorker,
}

// HealthOf judges an attempt by its failure, which is nil for a success.
func HealthOf(failure *events.Failure) Health {
	switch {
	case failure == nil:
		return Well
	case slices.ContainsFunc(sayNothing, func(err error) bool { return errors.Is(failure, err) }):
		return ""
	case failure.Permanent:
		return Well
	default:
		return Ill
	}
}

// runToOpen is how many failures in a row open a breaker. With enough traffic any short run comes by chance,
// so it must also be as long as a quarter of a second's successes.
func runToOpen(rules *events.Breaker, successes int) int { return max(rules.Failures, successes/4) }

// traffic counts successes, in this second and the one before.
type traffic struct {
	second         int64
	current, prior int
}

func (t *traffic) moveTo(now time.Time) {
	switch second := now.Unix(); {
	case second == t.second+1:
		*t = traffic{second: second, prior: t.current}
	case second != t.second && second != t.second-1:
		*t = traffic{second: second}
	}
}

func (t *traffic) perSecond() int { return max(t.current, t.prior) }
