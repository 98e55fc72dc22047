package examples

import "github.com/durajet/durajet/pkg/durable"

// FanOut greets all of its names at once, and returns the greetings in the order of the names.
var FanOut = durable.NewOrchestration[[]string, []string]("fan-out")

func fanOut(ctx *durable.Context, names []string) ([]string, error) {
	greetings := make([]*durable.Future[string], len(names))
	for i, name := range names {
		greetings[i] = Greet.Start(ctx, name)
	}
	return durable.All(ctx, greetings...)
}
