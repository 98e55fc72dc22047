package durabletest_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
)

var (
	Order  = durable.NewOrchestration[string, string]("order")
	Screen = durable.NewActivity[string, string]("screen")
	Ship   = durable.NewActivity[string, string]("ship")
	Paid   = durable.NewEvent[bool]("paid")

	screen = Screen.Bind(func(_ context.Context, item string) (string, error) { return "screened " + item, nil })
	ship   = Ship.Bind(func(_ context.Context, item string) (string, error) { return "shipped " + item, nil })
)

func orderV1(ctx *durable.Context, item string) (string, error) {
	if _, err := Paid.Wait(ctx); err != nil {
		return "", err
	}
	return Ship.Call(ctx, item)
}

func orderV2(ctx *durable.Context, item string) (string, error) {
	item, err := Screen.Call(ctx, item)
	if err != nil {
		return "", err
	}
	return orderV1(ctx, item)
}

func orderPatched(ctx *durable.Context, item string) (_ string, err error) {
	if ctx.Patched("screen-first") {
		if item, err = Screen.Call(ctx, item); err != nil {
			return "", err
		}
	}
	return orderV1(ctx, item)
}

// An instance stays on the version that it began with.
func Example_versions() {
	hub := durabletest.New(t, Order.Bind(orderV1), ship)
	before := durabletest.Start(hub, Order, "tea")

	hub.Deploy(Order.Version(1).Bind(orderV1), Order.Version(2).Bind(orderV2), screen, ship)
	after := durabletest.Start(hub, Order, "coffee")

	durabletest.Raise(before, Paid, true)
	durabletest.Raise(after, Paid, true)
	fmt.Println(before.Output(), "/", after.Output())
	// Output: shipped tea / shipped screened coffee
}

// An instance that has passed a patch's place goes on without it.
func Example_patches() {
	hub := durabletest.New(t, Order.Bind(orderV1), ship)
	before := durabletest.Start(hub, Order, "tea")

	hub.Deploy(Order.Bind(orderPatched), screen, ship)
	after := durabletest.Start(hub, Order, "coffee")

	durabletest.Raise(before, Paid, true)
	durabletest.Raise(after, Paid, true)
	fmt.Println(before.Output(), "/", after.Output())
	// Output: shipped tea / shipped screened coffee
}

func TestStoredOrdersReplay(t *testing.T) {
	durabletest.Replay(t, "testdata/*.json", Order.Bind(orderPatched))
}

func ExampleCheckHistory() {
	run := durabletest.Start(durabletest.New(t, Order.Bind(orderV2), screen), Order, "tea")
	exported := run.Export() // or a file from: durajet history ID --json

	fmt.Println(durabletest.CheckHistory(exported, Order.Bind(orderV2)))
	fmt.Println(durabletest.CheckHistory(exported, Order.Bind(orderV1)))
	// Output:
	// <nil>
	// instance "order-1" of order would block: the code diverged from its history at position 2
	//   the history has:    TaskScheduled "screen"
	//   the code asked for: nothing
}
