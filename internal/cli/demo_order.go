package cli

import (
	"context"
	"errors"
	"time"

	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/retry"
)

type order struct {
	Item  string `json:"item"`
	Price int    `json:"price"`
}

var (
	checkout = durable.NewOrchestration[order, string]("checkout")
	charge   = durable.NewActivity[int, string]("charge")
	refund   = durable.NewActivity[string, string]("refund")
	ship     = durable.NewActivity[string, string]("ship")
	approved = durable.NewEvent[bool]("approved")

	patient = retry.Policy{FirstInterval: time.Second, Backoff: 3, MaxAttempts: 5}
)

const (
	approvalDeadline = 24 * time.Hour
	// payingAttempt is the first that the flaky gateway lets through.
	payingAttempt = 3
)

func runCheckout(ctx *durable.Context, o order) (string, error) {
	receipt, err := charge.WithRetry(patient).Call(ctx, o.Price)
	if err != nil {
		return "", err
	}
	answer, deadline := approved.Next(ctx), ctx.After(approvalDeadline)
	won, err := durable.First(ctx, answer, deadline)
	deadline.Cancel()
	if err != nil {
		return "", err
	}
	if won == answer {
		if yes, err := answer.Await(ctx); err == nil && yes {
			return ship.Call(ctx, o.Item)
		}
	}
	return refund.Call(ctx, receipt)
}

func checkoutBindings() []durable.Binding {
	return []durable.Binding{
		checkout.Bind(runCheckout),
		charge.Bind(func(ctx context.Context, _ int) (string, error) {
			if activity.Info(ctx).Number < payingAttempt {
				return "", errors.New("gateway unavailable (503)")
			}
			return "receipt-7731", nil
		}),
		refund.Bind(func(_ context.Context, receipt string) (string, error) { return receipt + " refunded", nil }),
		ship.Bind(func(_ context.Context, item string) (string, error) { return item + " shipped", nil }),
	}
}
