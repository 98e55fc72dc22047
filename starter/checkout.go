package shop

import (
	"errors"
	"time"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/retry"
)

const coolingOff = time.Second

var untilDeclined = retry.Policy{
	FirstInterval: time.Second, MaxAttempts: 10, Backoff: 2, MaxInterval: time.Minute,
	Handle: func(err error) bool { return !errors.Is(err, ErrDeclined) },
}

// RunCheckout is the orchestration. It is replayed from its history, so it takes time and randomness from
// ctx and leaves all I/O to activities.
func RunCheckout(ctx *durable.Context, order Order) (Receipt, error) {
	if err := ctx.Sleep(coolingOff); err != nil {
		return Receipt{}, err
	}
	return Charge.WithRetry(untilDeclined).Call(ctx, order)
}
