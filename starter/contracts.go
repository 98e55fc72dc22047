// Package shop is a small service on Durajet: one orchestration and the activity that it calls.
package shop

import (
	"errors"

	"github.com/durajet/durajet/pkg/durable"
)

// Hub names the service's streams and subjects.
const Hub = "shop"

// The contracts that orchestrators, workers and clients share. Their names are stored in histories.
var (
	Checkout    = durable.NewOrchestration[Order, Receipt]("checkout")
	Charge      = durable.NewActivity[Order, Receipt]("charge")
	ErrDeclined = durable.NewError("declined", "card declined")
)

// Order is what a customer buys.
type Order struct {
	Item  string `json:"item"`
	Cents int    `json:"cents"`
}

// Validate makes Durajet reject a bad order before it starts.
func (o Order) Validate() error {
	if o.Cents <= 0 {
		return errors.New("cents must be positive")
	}
	return nil
}

// Receipt is the proof of a payment.
type Receipt struct {
	Payment string `json:"payment"`
	Cents   int    `json:"cents"`
}
