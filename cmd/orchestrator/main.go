// Command orchestrator runs the sample orchestrations. Copy it, and pass your own hub and bindings.
package main

import (
	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/pkg/orchestrator"
)

func main() {
	orchestrator.Main(examples.Hub, examples.Bindings()...)
}
