package examples

import (
	"context"
	"errors"
	"time"

	"github.com/durajet/durajet/pkg/durable"
)

// Timeout races BuildReport against a deadline, and falls back if the deadline wins.
var (
	Timeout     = durable.NewOrchestration[TimeoutInput, Report]("timeout")
	BuildReport = durable.NewActivity[durable.Duration, Report]("build-report")
)

// TimeoutInput says how long the work takes, and how long it may.
type TimeoutInput struct {
	Takes    durable.Duration `json:"takes"`
	Deadline durable.Duration `json:"deadline,omitzero"` // 30 min if left out
}

// Validate implements durable.Validator.
func (in TimeoutInput) Validate() error {
	return errors.Join(notNegative("takes", in.Takes), notNegative("deadline", in.Deadline))
}

// Report is the outcome of work that may not finish in time.
type Report struct {
	Text     string `json:"text"`
	TimedOut bool   `json:"timedOut"`
}

func timeout(ctx *durable.Context, in TimeoutInput) (Report, error) {
	work := BuildReport.Start(ctx, in.Takes)
	deadline := ctx.After(or(in.Deadline, 30*time.Minute))
	defer deadline.Cancel()

	won, err := durable.First(ctx, work, deadline)
	if won == work {
		return work.Await(ctx)
	}
	work.Cancel()
	return Report{Text: "yesterday's report", TimedOut: true}, err
}

func buildReport(ctx context.Context, takes durable.Duration) (Report, error) {
	select {
	case <-time.After(time.Duration(takes)):
		return Report{Text: "today's report"}, nil
	case <-ctx.Done():
		return Report{}, context.Cause(ctx)
	}
}
