package examples

import (
	"errors"
	"fmt"
	"time"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/schedule"
)

// Cron calls RunJob on a schedule. Each occurrence is a run of its own, so the history never grows.
// After an outage it runs the occurrence that it was waiting for, and skips the others that it missed.
// Package schedule does this and more with no code of yours.
var Cron = durable.NewOrchestration[CronInput, string]("cron")

// CronInput is a schedule.
type CronInput struct {
	Schedule string `json:"schedule"`      // such as "0 9 * * MON-FRI" or "@every 5s"
	Zone     string `json:"zone,omitzero"` // such as "Asia/Tokyo"; UTC if left out
	Runs     int    `json:"runs,omitzero"` // how many are left; no end if left out
}

// Validate implements durable.Validator.
func (in CronInput) Validate() error {
	_, err := in.next(time.Unix(0, 0))
	return errors.Join(err, notNegative("runs", in.Runs))
}

func (in CronInput) next(after time.Time) (time.Time, error) {
	ticks, err := schedule.Cron(in.Schedule, in.Zone)
	if err != nil {
		return time.Time{}, fmt.Errorf(`"schedule" and "zone": %w`, err)
	}
	next := ticks.After(after)
	if next.IsZero() {
		return time.Time{}, fmt.Errorf(`"schedule" %q never comes round`, in.Schedule)
	}
	return next, nil
}

func runOnSchedule(ctx *durable.Context, in CronInput) (string, error) {
	due, err := in.next(ctx.Now())
	if err != nil {
		return "", err
	}
	if err := ctx.SleepUntil(due); err != nil {
		return "", err
	}
	result, err := RunJob.Call(ctx, due)
	if err != nil || in.Runs == 1 {
		return result, err
	}
	in.Runs = max(in.Runs-1, 0)
	return Cron.ContinueAsNew(in)
}
