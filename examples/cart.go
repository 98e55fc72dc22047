package examples

import (
	"context"
	"fmt"

	"github.com/durajet/durajet/pkg/durable"
)

// Cart takes items through the update AddItem and shows them to the query Contents, until the event Stop.
// Its input is how many items fit.
var (
	Cart        = durable.NewOrchestration[int, Basket]("cart")
	AddItem     = durable.NewUpdate[string, Basket]("add-item")
	Contents    = durable.NewQuery[struct{}, Basket]("contents")
	LookUpPrice = durable.NewActivity[string, int]("look-up-price")
)

// ErrCartFull is how AddItem refuses an item.
var ErrCartFull = durable.NewError("demo.cart-full", "the cart is full")

// Basket is what a cart holds.
type Basket struct {
	Items []string `json:"items"`
	Cents int      `json:"cents"`
}

func cart(ctx *durable.Context, room int) (Basket, error) {
	basket := Basket{Items: []string{}}
	Contents.Handle(ctx, func(struct{}) (Basket, error) { return basket, nil })

	fits := func(item string) error {
		if room <= 0 {
			return fmt.Errorf("no room for %q: %w", item, ErrCartFull)
		}
		return nil
	}
	AddItem.Handle(ctx, fits, func(ctx *durable.Context, item string) (Basket, error) {
		room-- // before the wait, during which the next update is checked
		cents, err := LookUpPrice.Call(ctx, item)
		if err != nil {
			room++
			return Basket{}, err
		}
		basket = Basket{append(basket.Items, item), basket.Cents + cents}
		return basket, nil
	})

	if _, err := Stop.Wait(ctx); err != nil {
		return Basket{}, err
	}
	err := ctx.AwaitUpdates()
	return basket, err
}

func lookUpPrice(_ context.Context, item string) (cents int, _ error) { return 100 * len(item), nil }
