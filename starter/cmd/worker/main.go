// Command worker runs the shop's activities.
package main

import (
	"github.com/durajet/durajet/pkg/worker"

	"example.com/shop"
)

func main() {
	worker.Main(shop.Hub, shop.Charge.Bind(shop.RunCharge))
}
