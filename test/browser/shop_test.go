//go:build ci

package browser_test

import (
	"context"
	"errors"
	"time"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/retry"
)

// The orchestrations of these tests, besides the samples.
var (
	checkout = durable.NewOrchestration[order, string]("checkout")
	shipment = durable.NewOrchestration[order, string]("shipment")
	echo     = durable.NewOrchestration[string, string]("echo")
	crash    = durable.NewOrchestration[string, string]("crash")
	steps    = durable.NewOrchestration[int, int]("steps")
	stranded = durable.NewOrchestration[string, string]("stranded")

	reserve  = durable.NewActivity[order, string]("reserve-stock")
	screen   = durable.NewActivity[order, string]("screen-for-fraud")
	charge   = durable.NewActivity[order, string]("charge-card")
	label    = durable.NewActivity[order, string]("print-label")
	receipt  = durable.NewActivity[order, string]("send-receipt")
	panics   = durable.NewActivity[string, string]("panics")
	add      = durable.NewActivity[int, int]("add")
	unserved = durable.NewActivity[string, string]("render-invoice")

	delivered = durable.NewEvent[string]("delivered")
)

type order struct {
	Item  string `json:"item"`
	Cents int    `json:"cents"`
}

func bindings() []durable.Binding {
	return append(append(examples.Bindings(), operatorBindings()...),
		checkout.Bind(runCheckout),
		shipment.Bind(func(ctx *durable.Context, o order) (string, error) { return label.Call(ctx, o) }),
		echo.Bind(func(_ *durable.Context, text string) (string, error) { return text, nil }),
		crash.Bind(func(ctx *durable.Context, text string) (string, error) { return panics.Call(ctx, text) }),
		stranded.Bind(func(ctx *durable.Context, text string) (string, error) { return unserved.Call(ctx, text) }),
		steps.Bind(runSteps),
		reserve.Bind(taking(500)), screen.Bind(taking(800)), charge.Bind(chargeCard), label.Bind(taking(900)), receipt.Bind(taking(400)),
		panics.Bind(func(_ context.Context, text string) (string, error) { panic(text) }),
		add.Bind(func(_ context.Context, n int) (int, error) { return n + 1, nil }),
	)
}

func runCheckout(ctx *durable.Context, o order) (string, error) {
	if _, err := durable.All(ctx, reserve.Start(ctx, o), screen.Start(ctx, o)); err != nil {
		return "", err
	}
	if _, err := charge.WithRetry(retry.Policy{FirstInterval: 600 * time.Millisecond, Backoff: 2, MaxAttempts: 5}).Call(ctx, o); err != nil {
		return "", err
	}
	if _, err := durable.All(ctx, shipment.Start(ctx, o), receipt.Start(ctx, o)); err != nil {
		return "", err
	}
	deadline := ctx.After(72 * time.Hour)
	defer deadline.Cancel()
	_, err := durable.First(ctx, delivered.Next(ctx), deadline)
	return "delivered", err
}

func runSteps(ctx *durable.Context, count int) (n int, err error) {
	for n < count && err == nil {
		n, err = add.Local().Call(ctx, n)
	}
	return n, err
}

// taking is an activity that is slow enough to be seen as a bar.
func taking(milliseconds int) func(context.Context, order) (string, error) {
	return func(context.Context, order) (string, error) {
		time.Sleep(time.Duration(milliseconds) * time.Millisecond)
		return "ok", nil
	}
}

func chargeCard(ctx context.Context, o order) (string, error) {
	if _, _ = taking(350)(ctx, o); activity.Info(ctx).Number < 3 {
		return "", errors.New("gateway: 503 Service Unavailable")
	}
	return "ch_3PqL8e", nil
}
