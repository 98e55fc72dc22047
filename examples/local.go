package examples

import "github.com/durajet/durajet/pkg/durable"

// HelloLocal is Hello with its activity run in the orchestrator, so it needs no worker.
var HelloLocal = durable.NewOrchestration[string, string]("hello-local")

func helloLocal(ctx *durable.Context, name string) (string, error) {
	return Greet.Local().Call(ctx, name)
}
