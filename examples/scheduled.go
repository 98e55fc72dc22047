package examples

import (
	"context"
	"time"

	"github.com/durajet/durajet/pkg/durable"
)

// Scheduled calls RunJob at an instant, or at once if that has passed.
var (
	Scheduled = durable.NewOrchestration[ScheduledInput, string]("scheduled")
	RunJob    = durable.NewActivity[time.Time, string]("run-job")
)

// ScheduledInput says when to run.
type ScheduledInput struct {
	At time.Time `json:"at"`
}

// Validate implements durable.Validator.
func (in ScheduledInput) Validate() error { return given("at", in.At) }

func scheduled(ctx *durable.Context, in ScheduledInput) (string, error) {
	if err := ctx.SleepUntil(in.At); err != nil {
		return "", err
	}
	return RunJob.Call(ctx, in.At)
}

func runJob(_ context.Context, due time.Time) (string, error) {
	return "ran the job of " + due.Format(time.RFC3339), nil
}
