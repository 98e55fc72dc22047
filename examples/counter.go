package examples

import "github.com/durajet/durajet/pkg/durable"

// Counter sums each Add until Stop. It continues as new after every Add, so its history never grows.
var (
	Counter = durable.NewOrchestration[float64, float64]("counter")
	Add     = durable.NewEvent[float64]("add")
	Stop    = durable.NewEvent[struct{}]("stop")
)

func counter(ctx *durable.Context, sum float64) (float64, error) {
	add := Add.Next(ctx)
	won, err := durable.First(ctx, add, Stop.Next(ctx)) // whichever was raised first
	if won != add {
		return sum, err
	}
	amount, err := add.Await(ctx)
	if err != nil {
		ctx.Logger().Warn("skipped an add", "error", err)
	}
	return Counter.ContinueAsNew(sum + amount)
}
