package shop

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/durajet/durajet/pkg/durable/durabletest"
)

func TestCheckoutRetriesUntilTheChargeGoesThrough(t *testing.T) {
	hub := durabletest.New(t, Checkout.Bind(RunCheckout))
	outages := 3
	durabletest.Fake(hub, Charge, func(_ context.Context, order Order) (Receipt, error) {
		if outages--; outages >= 0 {
			return Receipt{}, errors.New("the gateway is down")
		}
		return Receipt{Payment: "p1", Cents: order.Cents}, nil
	})

	receipt := durabletest.Start(hub, Checkout, Order{Item: "tea", Cents: 450}).Output()

	if want := (Receipt{Payment: "p1", Cents: 450}); receipt != want {
		t.Errorf("the receipt is %+v, want %+v", receipt, want)
	}
	if want := coolingOff + (1+2+4)*time.Second; hub.Elapsed() != want {
		t.Errorf("it took %v, want %v", hub.Elapsed(), want)
	}
}

func TestDeclinedCardIsNotChargedAgain(t *testing.T) {
	hub := durabletest.New(t, Checkout.Bind(RunCheckout), Charge.Bind(RunCharge))

	_, err := durabletest.Start(hub, Checkout, Order{Item: "piano", Cents: cardLimitCents + 1}).Result()

	if attempts := len(durabletest.Calls(hub, Charge)); !errors.Is(err, ErrDeclined) || attempts != 1 {
		t.Errorf("got %v after %d attempts, want %v after 1", err, attempts, ErrDeclined)
	}
}
