package mail

import "context"

type onlyKey struct{}

// OnlyRun limits the orders that a client sends under the result to the instance with this first run, so that
// none reaches one that has reused the id.
func OnlyRun(ctx context.Context, firstRun string) context.Context {
	return context.WithValue(ctx, onlyKey{}, firstRun)
}

// OnlyRunOf is what OnlyRun was given, or empty.
func OnlyRunOf(ctx context.Context) string {
	run, _ := ctx.Value(onlyKey{}).(string)
	return run
}
