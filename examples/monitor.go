package examples

import (
	"context"
	"errors"
	"time"

	"github.com/durajet/durajet/pkg/durable"
)

// Monitor polls a job with CheckJob, less and less often, until the job is done or its time is up.
var (
	Monitor  = durable.NewOrchestration[MonitorInput, JobOutcome]("monitor")
	CheckJob = durable.NewActivity[int, bool]("check-job")
)

// MonitorInput says on which poll the job turns out to be done.
type MonitorInput struct {
	Polls    int              `json:"polls"`
	Interval durable.Duration `json:"interval,omitzero"` // after the first poll; 30 s if left out
	Deadline durable.Duration `json:"deadline,omitzero"` // 4 h if left out
}

// Validate implements durable.Validator.
func (in MonitorInput) Validate() error {
	return errors.Join(positive("polls", in.Polls), notNegative("interval", in.Interval), notNegative("deadline", in.Deadline))
}

// JobOutcome is how the polling ended.
type JobOutcome struct {
	Polls    int  `json:"polls"`
	TimedOut bool `json:"timedOut"`
}

func monitor(ctx *durable.Context, in MonitorInput) (JobOutcome, error) {
	deadline := ctx.Now().Add(or(in.Deadline, 4*time.Hour))
	interval := or(in.Interval, 30*time.Second)

	polls := 0
	for ctx.Now().Before(deadline) {
		polls++
		if done, err := CheckJob.Call(ctx, in.Polls-polls); done || err != nil {
			return JobOutcome{Polls: polls}, err
		}
		if err := ctx.Sleep(min(interval, deadline.Sub(ctx.Now()))); err != nil {
			return JobOutcome{}, err
		}
		interval = min(interval+interval/2, 5*time.Minute)
	}
	return JobOutcome{Polls: polls, TimedOut: true}, nil
}

func checkJob(_ context.Context, pollsToGo int) (done bool, _ error) { return pollsToGo <= 0, nil }
