package examples

import (
	"time"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/retry"
)

// These call Unreliable, each with another shape of back-off. Flaky takes any policy as its input.
var (
	RetryFixed       = durable.NewOrchestration[Outage, Attempts]("retry-fixed")
	RetryExponential = durable.NewOrchestration[Outage, Attempts]("retry-exponential")
	RetryCapped      = durable.NewOrchestration[Outage, Attempts]("retry-capped")
	RetryTimeLimited = durable.NewOrchestration[Outage, Attempts]("retry-time-limited")
)

var (
	fixed       = retry.Policy{FirstInterval: 10 * time.Second, MaxAttempts: 5}
	exponential = retry.Policy{FirstInterval: time.Second, MaxAttempts: 5, Backoff: 2}
	capped      = retry.Policy{FirstInterval: time.Second, MaxAttempts: 10, Backoff: 2, MaxInterval: time.Minute}
	timeLimited = retry.Policy{
		FirstInterval: 5 * time.Second, MaxAttempts: 100, Backoff: 2, MaxInterval: 5 * time.Minute,
		Timeout: time.Hour,
	}
)

// Outage says how many attempts fail.
type Outage struct {
	Failures int `json:"failures"`
}

// Validate implements durable.Validator.
func (in Outage) Validate() error { return notNegative("failures", in.Failures) }

func retryWith(policy retry.Policy) func(*durable.Context, Outage) (Attempts, error) {
	return func(ctx *durable.Context, in Outage) (Attempts, error) {
		return Unreliable.WithRetry(policy).Call(ctx, in.Failures)
	}
}
