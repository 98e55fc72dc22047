// Command worker runs the sample activities. Copy it, and pass your own hub and bindings.
package main

import (
	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/pkg/worker"
)

func main() {
	worker.Main(examples.Hub, examples.Bindings()...)
}
