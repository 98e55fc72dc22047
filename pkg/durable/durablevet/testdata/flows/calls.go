package flows

import (
	"time"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/retry"
)

func init() {
	step.WithRetry(retry.Policy{}) // want `^WithRetry returns a copy and changes nothing: use its result$`
}

func copies(ctx *durable.Context) (string, error) {
	step.WithRetry(retry.Policy{}).Local() // want `^Local returns a copy`
	_ = flow.WithID("child")               // want `^WithID returns a copy`
	flow.WithRetry(retry.Policy{})         // want `^WithRetry returns a copy`
	flow.Version(2)                        // want `^Version returns a copy`
	flow.WithTags(nil)                     // want `^WithTags returns a copy`
	ctx.Detached()                         // want `^Detached returns a copy`
	flow.ContinueAsNew("")                 // want `ContinueAsNew .* return its results`

	local := step.Local()
	local.Start(ctx, "")
	return flow.ContinueAsNew("")
}

func forgottenTimers(ctx *durable.Context) {
	ctx.After(time.Hour)              // want `never awaited or cancelled.* use ctx.Sleep, or defer its Cancel`
	_ = ctx.At(ctx.Now())             // want `never awaited or cancelled`
	_ = ctx.After(time.Hour).FireAt() // want `never awaited or cancelled`
	polled := ctx.After(time.Hour)    // want `never awaited or cancelled`
	for !polled.Done() {
		_, _ = step.Call(ctx, "")
	}
}

func racedTimers(ctx *durable.Context) bool {
	_, _ = durable.First(ctx, step.Start(ctx, ""), ctx.After(time.Hour)) // want `not cancelled if it loses the race.* defer its Cancel`
	deadline := ctx.After(time.Hour)                                     // want `not cancelled if it loses the race`
	won, _ := durable.First(ctx, step.Start(ctx, ""), deadline)
	return won == deadline
}

func handledTimers(ctx *durable.Context) (result *durable.Timer, all []durable.Awaitable) {
	_ = ctx.After(time.Hour).Await(ctx)
	_, _ = durable.First(ctx, ctx.After(time.Hour))

	deadline := ctx.After(time.Hour)
	defer func() { deadline.Cancel() }()
	_, _ = durable.First(ctx, step.Start(ctx, ""), deadline)

	var handedOn = ctx.After(time.Hour)
	result = ctx.After(time.Hour)
	all = append(all, handedOn, ctx.After(time.Hour))
	return
}
