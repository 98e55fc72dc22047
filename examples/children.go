package examples

import (
	"errors"
	"time"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/retry"
)

// Release retries its child, Deploy, as a whole: each attempt is a new run, with all of its steps.
var (
	Release = durable.NewOrchestration[ReleaseInput, string]("release")
	Deploy  = durable.NewOrchestration[time.Time, string]("deploy")
)

// ReleaseInput says for how long deploys fail.
type ReleaseInput struct {
	DownFor  durable.Duration `json:"downFor"`
	Interval durable.Duration `json:"interval,omitzero"` // between attempts; a minute if left out
}

// Validate implements durable.Validator.
func (in ReleaseInput) Validate() error {
	return errors.Join(notNegative("downFor", in.DownFor), notNegative("interval", in.Interval))
}

func release(ctx *durable.Context, in ReleaseInput) (string, error) {
	policy := retry.Policy{FirstInterval: or(in.Interval, time.Minute), MaxAttempts: 3}
	return Deploy.WithRetry(policy).Call(ctx, ctx.Now().Add(time.Duration(in.DownFor)))
}

func deploy(ctx *durable.Context, upAt time.Time) (string, error) {
	if _, err := Notify.Call(ctx, Notice{To: "operators", Text: "Deploying"}); err != nil {
		return "", err
	}
	if ctx.Now().Before(upAt) {
		return "", ErrUnavailable
	}
	return "deployed", nil
}
