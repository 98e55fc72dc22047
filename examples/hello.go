package examples

import (
	"context"

	"github.com/durajet/durajet/pkg/durable"
)

// Hello greets a name through one activity, Greet.
var (
	Hello = durable.NewOrchestration[string, string]("hello")
	Greet = durable.NewActivity[string, string]("greet")
)

func hello(ctx *durable.Context, name string) (string, error) {
	return Greet.Call(ctx, name)
}

func greet(_ context.Context, name string) (string, error) {
	return "Hello, " + name + "!", nil
}
