package durable_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/embedded"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/retry"
	"github.com/durajet/durajet/pkg/worker"
)

var Shout = durable.NewActivity[string, string]("shout")

func shout(_ context.Context, text string) (string, error) { return strings.ToUpper(text), nil }

func ExampleGo() {
	shoutAfter := func(wait time.Duration, text string) func(*durable.Context) (string, error) {
		return func(ctx *durable.Context) (string, error) {
			if err := ctx.Sleep(wait); err != nil {
				return "", err
			}
			return Shout.Call(ctx, text)
		}
	}
	printResult(func(ctx *durable.Context) ([]string, error) {
		slow := durable.Go(ctx, shoutAfter(100*time.Millisecond, "slow"))
		fast := durable.Go(ctx, shoutAfter(time.Millisecond, "fast"))
		return durable.All(ctx, slow, fast)
	}, Shout.Bind(shout))
	// Output: [SLOW FAST] <nil>
}

func ExampleFirst() {
	answered := durable.NewEvent[string]("answered")
	printResult(func(ctx *durable.Context) (string, error) {
		answer, deadline := answered.Next(ctx), ctx.After(50*time.Millisecond)
		defer deadline.Cancel()

		won, err := durable.First(ctx, answer, deadline)
		if won == answer {
			return answer.Await(ctx)
		}
		return "no answer", err
	})
	// Output: no answer <nil>
}

func ExampleActivity_WithRetry() {
	errDeclined := durable.NewError("declined", "card declined")
	charge := durable.NewActivity[int, string]("charge")
	gateway := func(ctx context.Context, _ int) (string, error) {
		if activity.Info(ctx).Number == 1 {
			return "", retry.After(errors.New("too many requests"), 20*time.Millisecond)
		}
		return "", retry.Permanent(errDeclined)
	}
	printResult(func(ctx *durable.Context) (string, error) {
		receipt, err := charge.WithRetry(retry.Policy{FirstInterval: time.Minute, MaxAttempts: 5}).Call(ctx, 100)
		if errors.Is(err, errDeclined) {
			return "ask for another card: " + err.Error(), nil
		}
		return receipt, err
	}, charge.Bind(gateway))
	// Output: ask for another card: charge failed on attempt 2 (the error is permanent): card declined <nil>
}

// printResult runs an orchestration on a server of its own.
func printResult[Out any](code func(*durable.Context) (Out, error), bindings ...durable.Binding) {
	example := durable.NewOrchestration[struct{}, Out]("example")
	bindings = append(bindings, example.Bind(func(ctx *durable.Context, _ struct{}) (Out, error) { return code(ctx) }))

	dir := must(os.MkdirTemp("", "durajet"))
	defer os.RemoveAll(dir)
	server := must(embedded.Start(embedded.Config{Dir: dir}))
	defer server.Stop()
	nc := must(nats.Connect(server.URL()))
	defer nc.Close()

	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	var roles errgroup.Group
	roles.Go(func() error { return orchestrator.Run(ctx, nc, "example", bindings...) })
	if len(bindings) > 1 {
		roles.Go(func() error { return worker.Run(ctx, nc, "example", bindings...) })
	}
	run := must(client.Start(ctx, must(client.New(ctx, nc, "example")), example, struct{}{}))
	fmt.Println(run.Result(ctx))
	stop()
	if err := roles.Wait(); err != nil {
		fmt.Println(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
