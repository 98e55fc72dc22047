package examples

import (
	"context"
	"errors"
	"fmt"

	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/retry"
)

// Flaky calls Unreliable under the retry policy in its input.
var (
	Flaky      = durable.NewOrchestration[FlakyInput, Attempts]("flaky")
	Unreliable = durable.NewActivity[int, Attempts]("unreliable")
)

// ErrUnavailable is how Unreliable fails.
var ErrUnavailable = durable.NewError("demo.unavailable", "the service is unavailable")

// FlakyInput says how many attempts fail, and how they are retried.
type FlakyInput struct {
	Failures int          `json:"failures"`
	Retry    retry.Policy `json:"retry"`
}

// Validate implements durable.Validator.
func (in FlakyInput) Validate() error {
	return errors.Join(notNegative("failures", in.Failures), in.Retry.Validate())
}

// Attempts is how many attempts a success took.
type Attempts struct {
	Attempts int `json:"attempts"`
}

func flaky(ctx *durable.Context, in FlakyInput) (Attempts, error) {
	return Unreliable.WithRetry(in.Retry).Call(ctx, in.Failures)
}

// unreliable fails its first attempts. The count comes from the history, so any worker gives the same answer.
func unreliable(ctx context.Context, failures int) (Attempts, error) {
	attempt := activity.Info(ctx).Number
	if attempt <= failures {
		return Attempts{}, fmt.Errorf("attempt %d: %w", attempt, ErrUnavailable)
	}
	return Attempts{attempt}, nil
}
