package examples

import (
	"errors"
	"fmt"
	"time"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/retry"
)

// CircuitBreaker retries in rounds, leaves the service alone for longer after each, and gives up after three.
// It protects one instance; see Crawl for a breaker that all instances share.
var CircuitBreaker = durable.NewOrchestration[BreakerInput, Attempts]("circuit-breaker")

// ErrCircuitOpen is how CircuitBreaker gives up.
var ErrCircuitOpen = durable.NewError("demo.circuit-open", "the circuit is open")

// BreakerInput says how many attempts fail, over all rounds.
type BreakerInput struct {
	Failures int              `json:"failures"`
	Interval durable.Duration `json:"interval,omitzero"` // between attempts; 5 s if left out
	CoolDown durable.Duration `json:"coolDown,omitzero"` // after the first round; 5 min if left out
}

// Validate implements durable.Validator.
func (in BreakerInput) Validate() error {
	return errors.Join(notNegative("failures", in.Failures), notNegative("interval", in.Interval), notNegative("coolDown", in.CoolDown))
}

func circuitBreaker(ctx *durable.Context, in BreakerInput) (Attempts, error) {
	const rounds = 3
	policy := retry.Policy{FirstInterval: or(in.Interval, 5*time.Second), MaxAttempts: 3}

	for round := 1; ; round++ {
		spent := (round - 1) * policy.MaxAttempts
		result, err := Unreliable.WithRetry(policy).Call(ctx, in.Failures-spent)
		switch {
		case err == nil:
			return Attempts{spent + result.Attempts}, nil
		case round == rounds:
			return Attempts{}, fmt.Errorf("%w: %w", ErrCircuitOpen, err)
		}
		if err := ctx.Sleep(time.Duration(round) * or(in.CoolDown, 5*time.Minute)); err != nil {
			return Attempts{}, err
		}
	}
}
