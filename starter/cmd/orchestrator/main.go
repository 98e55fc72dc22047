// Command orchestrator runs the shop's orchestrations.
package main

import (
	"github.com/durajet/durajet/pkg/orchestrator"

	"example.com/shop"
)

func main() {
	orchestrator.Main(shop.Hub, shop.Checkout.Bind(shop.RunCheckout))
}
