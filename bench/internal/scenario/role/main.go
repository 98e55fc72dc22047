// Command role is the orchestrator or the worker of a scenario, as its first argument says.
package main

import (
	"os"

	"github.com/durajet/durajet/bench/internal/scenario"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/worker"
)

func main() {
	if os.Args = os.Args[1:]; os.Args[0] == "worker" {
		worker.Main(scenario.HubName, scenario.Bindings()...)
	} else {
		orchestrator.Main(scenario.HubName, scenario.Bindings()...)
	}
}
