// Package bench runs the workloads of package load on Durajet, as a user would: through the public API, with
// default settings.
package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/durajet/durajet/internal/load"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/retry"
)

type (
	message  = load.Message
	activity = durable.Activity[message, message]
)

var (
	step  = durable.NewActivity[message, message]("step")
	flaky = durable.NewActivity[message, message]("flaky").WithRetry(retry.Policy{FirstInterval: load.RetryDelay, MaxAttempts: load.MaxAttempts})
	// Stamp is the activity that notes the time.
	Stamp = durable.NewActivity[message, message]("stamp")
)

func seq5(ctx *durable.Context, step activity, m message) (_ message, err error) {
	for i := 0; i < load.SeqSteps && err == nil; i++ {
		m, err = step.Call(ctx, m)
	}
	return m, err
}

func fan100(ctx *durable.Context, step activity, m message) (message, error) {
	calls := make([]*durable.Future[message], load.FanWidth)
	for i := range calls {
		calls[i] = step.Start(ctx, m)
	}
	results, err := durable.All(ctx, calls...)
	for _, result := range results {
		m.N += result.N
	}
	return m, err
}

func retry3(ctx *durable.Context, flaky activity, m message) (message, error) {
	return flaky.Call(ctx, m)
}

func timer(ctx *durable.Context, stamp activity, m message) (message, error) {
	load.Asleep(m.ID)
	if err := ctx.SleepUntil(time.Unix(0, m.Due)); err != nil {
		return m, err
	}
	return stamp.Call(ctx, m)
}

func orchestration(workflow string, local bool) durable.Orchestration[message, message] {
	if local {
		workflow += "-local"
	}
	return durable.NewOrchestration[message, message](workflow)
}

// Bindings is the code of the workloads, for an orchestrator and a worker.
func Bindings() (bindings []durable.Binding) {
	for a, code := range map[activity]func(message) (message, error){step: load.Step, flaky: load.Flaky, Stamp: load.Stamp} {
		bindings = append(bindings, a.Bind(func(_ context.Context, m message) (message, error) { return code(m) }))
	}
	bind := func(workflow string, code func(*durable.Context, activity, message) (message, error), a activity) {
		for local, a := range map[bool]activity{false: a, true: a.Local()} {
			bindings = append(bindings, orchestration(workflow, local).Bind(func(ctx *durable.Context, m message) (message, error) {
				return code(ctx, a, m)
			}))
		}
	}
	bind(load.Seq5, seq5, step)
	bind(load.Fan100, fan100, step)
	bind(load.Retry3, retry3, flaky)
	bind(load.Timer, timer, Stamp)
	return bindings
}

// Engine starts the workflows on a hub that has the Bindings. A timer that fires early is an error.
func Engine(c *client.Client, local bool) load.Engine {
	return func(ctx context.Context, workflow string, input message) (load.Wait, error) {
		run, err := client.Start(ctx, c, orchestration(workflow, local), input, client.WithID(input.ID))
		return func() (message, error) {
			output, err := run.Result(ctx)
			if err == nil && output.At < output.Due {
				err = fmt.Errorf("the timer fired %v early", time.Duration(output.Due-output.At))
			}
			return output, err
		}, err
	}
}
