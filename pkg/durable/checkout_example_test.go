package durable_test

import (
	"context"
	"errors"
	"time"

	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/retry"
)

type Order struct{ Cents int }

type Receipt struct{ Cents, Attempts int }

var (
	Charge    = durable.NewActivity[Order, Receipt]("charge")
	Withdrawn = durable.NewEvent[string]("withdrawn")
	patient   = retry.Policy{FirstInterval: time.Second, Backoff: 2, MaxAttempts: 10}
)

func checkout(ctx *durable.Context, order Order) (Receipt, error) {
	coolingOff := ctx.After(time.Second) // or a fortnight: a sleeping instance uses no process
	defer coolingOff.Cancel()
	if won, _ := durable.First(ctx, coolingOff, Withdrawn.Next(ctx)); won != coolingOff {
		return Receipt{}, errors.New("the order was withdrawn")
	}
	return Charge.WithRetry(patient).Call(ctx, order) // runs on any worker
}

func Example() {
	gateway := func(ctx context.Context, order Order) (Receipt, error) {
		attempt := activity.Info(ctx).Number
		if attempt == 1 {
			return Receipt{}, errors.New("the gateway is busy")
		}
		return Receipt{Cents: order.Cents, Attempts: attempt}, nil
	}
	printResult(func(ctx *durable.Context) (Receipt, error) { return checkout(ctx, Order{Cents: 450}) }, Charge.Bind(gateway))
	// Output: {450 2} <nil>
}
