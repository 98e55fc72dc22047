package examples_test

import (
	"errors"
	"fmt"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
)

func Example_queryAndUpdate() {
	ctx, hub, stop := demo(nil)
	defer stop()
	run := must(client.Start(ctx, hub, examples.Cart, 1))

	basket, err := client.Update(ctx, hub, run.ID, examples.AddItem, "tea", client.WithKey("click-1"))
	fmt.Println(basket, err)
	_, err = client.Update(ctx, hub, run.ID, examples.AddItem, "milk")
	fmt.Println(errors.Is(err, examples.ErrCartFull))
	basket, err = client.Query(ctx, hub, run.ID, examples.Contents, struct{}{})
	fmt.Println(basket, err)
	// Output:
	// {[tea] 300} <nil>
	// true
	// {[tea] 300} <nil>
}

func Example_until() {
	auction, bid := durable.NewOrchestration[int, int]("auction"), durable.NewUpdate[int, int]("bid")
	ctx, hub, stop := demo([]durable.Binding{auction.Bind(func(ctx *durable.Context, reserve int) (int, error) {
		best := 0
		bid.Handle(ctx, nil, func(_ *durable.Context, offer int) (int, error) {
			best = max(best, offer)
			return best, nil
		})
		err := ctx.Until(func() bool { return best >= reserve })
		return best, err
	})})
	defer stop()

	run := must(client.Start(ctx, hub, auction, 100))
	must(client.Update(ctx, hub, run.ID, bid, 80))
	must(client.Update(ctx, hub, run.ID, bid, 120))
	fmt.Println("sold for", must(run.Result(ctx)))
	// Output: sold for 120
}

func Example_detachedChildAndSend() {
	opener := durable.NewOrchestration[float64, string]("opener")
	ctx, hub, stop := demo([]durable.Binding{opener.Bind(func(ctx *durable.Context, amount float64) (string, error) {
		id, err := examples.Counter.StartDetached(ctx, 1)
		if err != nil {
			return "", err
		}
		_, err = examples.Add.Send(ctx, id, amount).Await(ctx)
		return id, err
	})})
	defer stop()

	id := must(must(client.Start(ctx, hub, opener, 2)).Result(ctx))
	must(hub.RaiseJSON(ctx, id, "stop", nil)) // the counter has outlived its parent
	fmt.Println(must(client.Attach(hub, examples.Counter, id).Result(ctx)))
	// Output: 3
}
