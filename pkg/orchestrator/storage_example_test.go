package orchestrator_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/embedded"
	"github.com/durajet/durajet/pkg/orchestrator"
)

var greet = durable.NewOrchestration[string, string]("greet")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// withGreeting serves a hub on a server of its own, in which the instance "order-1" has finished.
func withGreeting(config orchestrator.Config, use func(context.Context, *client.Client)) {
	dir := must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)
	server := must(embedded.Start(embedded.Config{Dir: dir}))
	defer server.Stop()
	nc := must(nats.Connect(server.URL()))
	defer nc.Close()

	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	ready, stopped := make(chan struct{}), make(chan error)
	config.Ready = func() { close(ready) }
	go func() {
		stopped <- config.Run(ctx, nc, greet.Bind(func(_ *durable.Context, name string) (string, error) { return "Hello, " + name, nil }))
	}()
	defer func() { stop(); must(0, <-stopped) }()
	<-ready
	c := must(client.New(ctx, nc, config.Hub))
	fmt.Println(must(must(client.Start(ctx, c, greet, "Tokyo", client.WithID("order-1"))).Result(ctx)))
	use(ctx, c)
}

func Example_purge() {
	withGreeting(orchestrator.Config{Hub: "shop"}, func(ctx context.Context, c *client.Client) {
		count, err := c.Purge(ctx, "order-1", client.WithChildren())
		fmt.Println(count, err)
		_, err = c.Status(ctx, "order-1")
		fmt.Println(err)
	})
	// Output:
	// Hello, Tokyo
	// 1 <nil>
	// no such instance: "order-1"
}

func Example_retention() {
	config := orchestrator.Config{Hub: "shop", Retention: time.Second}
	withGreeting(config, func(ctx context.Context, c *client.Client) {
		_, err := c.Status(ctx, "order-1")
		for err == nil {
			time.Sleep(100 * time.Millisecond)
			_, err = c.Status(ctx, "order-1")
		}
		fmt.Println("removed:", errors.Is(err, client.ErrNotFound))
	})
	// Output:
	// Hello, Tokyo
	// removed: true
}

// A payload that does not fit a message goes through the object store, and the code sees no difference.
func Example_largePayload() {
	withGreeting(orchestrator.Config{Hub: "shop"}, func(ctx context.Context, c *client.Client) {
		run := must(client.Start(ctx, c, greet, strings.Repeat("x", 2_000_000)))
		fmt.Println(len(must(run.Result(ctx))))
	})
	// Output:
	// Hello, Tokyo
	// 2000007
}
