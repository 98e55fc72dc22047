package examples

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/retry"
)

// These call CallAPI, each with another idea of which errors deserve a retry.
var (
	RetryTransient     = durable.NewOrchestration[Script, Attempts]("retry-transient")
	RetryByStatus      = durable.NewOrchestration[Script, Attempts]("retry-by-status")
	RetryUnlessRefused = durable.NewOrchestration[Script, Attempts]("retry-unless-refused")
)

var transient = retry.Policy{
	FirstInterval: 5 * time.Second, MaxAttempts: 3,
	Handle: func(err error) bool {
		return errors.Is(err, ErrUnavailable) || errors.Is(err, context.DeadlineExceeded)
	},
}

var byStatus = retry.Policy{
	FirstInterval: 5 * time.Second, MaxAttempts: 5,
	Handle: func(err error) bool {
		status, ok := errors.AsType[*StatusError](err)
		return ok && (status.Code == http.StatusTooManyRequests || status.Code >= 500)
	},
}

var unlessRefused = retry.Policy{
	FirstInterval: 5 * time.Second, MaxAttempts: 3,
	Handle: func(err error) bool {
		return !errors.Is(err, ErrInvalid) && !errors.Is(err, ErrUnauthorized)
	},
}

func callAPIWith(policy retry.Policy) func(*durable.Context, Script) (Attempts, error) {
	return func(ctx *durable.Context, script Script) (Attempts, error) {
		return CallAPI.WithRetry(policy).Call(ctx, script)
	}
}
